"""``theano-nose`` and ``theano.test()``: run Theano's tests, or nose-style ones, on pytest."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theano.version import version

if TYPE_CHECKING:  # these load when tests are run, not with theano
    import argparse
    import subprocess

_PACKAGE = Path(__file__).parent
_PYTEST = ["-m", "pytest", "-p", "no:cacheprovider", "-p", "theano.misc.nose_plugin"]
_TAKE_A_VALUE = ("-k", "-m", "-p", "-o", "-W", "-c", "--deselect", "--ignore", "--rootdir")
_NO_TESTS = 5
#: What our own tests cannot do without. They skip what needs the rest of the extra.
_OUR_TESTS_NEED = ("pytest", "mpmath")


def _file_of(name: str) -> str | None:
    """Return the file or folder of tests that `name`, a path or a module, stands for."""
    if os.path.exists(name):
        return name
    as_path = name.replace(".", os.sep)
    for folder in ("", *sys.path) if all(map(str.isidentifier, name.split("."))) else ():
        for path in (os.path.join(folder, as_path + ".py"), os.path.join(folder, as_path)):
            if os.path.exists(path):
                return path
    return None


def _translated(words: Sequence[str]) -> list[str]:
    """Turn nose's selectors, such as ``file.py:Class.method``, into pytest's."""
    result = []
    for previous, word in zip(["", *words], words):
        name, _, member = word.partition(":")
        is_selector = not (word.startswith("-") or previous in _TAKE_A_VALUE or "::" in word)
        path = _file_of(name) if is_selector and not os.path.exists(word) else None
        result.append("::".join([path, *filter(None, member.split("."))]) if path else word)
    return result


def _python(words: Sequence[str], **options: Any) -> subprocess.CompletedProcess[str]:
    import subprocess

    # The tests must meet this very Theano, also if it is a checkout that is not installed.
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    own = [str(_PACKAGE.parent)] if (_PACKAGE.parent / "setup.py").exists() else []
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [*own, *inherited]))}
    return subprocess.run([sys.executable, *words], env=environment, **options)


def _in_batches(words: list[str], size: int) -> int:
    listing = _python(
        [*_PYTEST, *words, "--collect-only", "--verbosity=-1"],
        capture_output=True,
        errors="replace",
    )
    if listing.returncode != 0:
        print(listing.stdout + listing.stderr, end="")
        return listing.returncode
    count, failed = (
        sum("::" in line for line in listing.stdout.partition("\n\n")[0].splitlines()),
        [],
    )
    for start in range(0, count, size):
        title = f"tests {start + 1} to {min(start + size, count)}"
        print(f"Batch: {title} of {count}", flush=True)
        if _python([*_PYTEST, *words, f"--test-range={start}:{start + size}"]).returncode != 0:
            failed.append(title)
            if "-x" in words:
                break
    print(
        f"Failed batches: {'; '.join(failed)}"
        if failed
        else f"All {count} tests ran without failure"
    )
    return int(bool(failed)) if count else _NO_TESTS


def _missing(words: Sequence[str]) -> list[str]:
    """Return the packages that pytest would lack, if it were given `words`."""
    paths = [Path(path) for word in words if os.path.exists(path := word.partition("::")[0])]
    ours = (_PACKAGE / "tests").resolve()
    meets_ours = any(
        path.is_relative_to(ours) or ours.is_relative_to(path)
        for path in map(Path.resolve, paths or [Path()])
    )
    needed = [*_OUR_TESTS_NEED] if meets_ours else ["pytest"]
    needed += ["xdist"] * any(word.startswith(("-n", "--numprocesses")) for word in words)
    return [name for name in needed if importlib.util.find_spec(name) is None]


def _parser() -> argparse.ArgumentParser:
    import argparse

    parser = argparse.ArgumentParser(
        "theano-nose",
        usage="%(prog)s [options] [folder | file.py | file.py:Class | file.py:Class.method] ...",
        description="Run tests on pytest, also those written for nose. Without a selector, run "
        "those under the current folder. Other options, such as -s, -v, -x and -k, go to pytest.",
        epilog="The exit status is 0 if all tests passed, 1 if some failed, 5 if there were none, "
        "and otherwise that of pytest.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"Theano {version}")
    add("--theano", action="store_true", help="run Theano's own tests")
    add("--batch", type=int, metavar="N", help="start a new process for every N tests; alone, 100")
    synonyms = {
        "--nocapture": ("-s", "show what the tests print, as -s does"),
        "--stop": ("-x", "stop at the first failure, as -x does"),
        "--time-profile": ("--durations=0", "list the time of each test"),
        "--without-knownfailure": ("--runxfail", "count known failures as failures"),
    }
    for option, (word, text) in synonyms.items():
        add(option, dest="words", action="append_const", const=word, default=[], help=text)
    return parser


def main(arguments: Sequence[str] | None = None, runner: Sequence[str] = ()) -> int:
    """Run the tool, and return its exit status. `runner` is a module to start pytest through."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    for k, (word, following) in enumerate(zip(words, [*words[1:], ""])):
        if word == "--batch" and not following.isdecimal():
            words[k] = "--batch=100"
    given, rest = (parser := _parser()).parse_known_args(words)
    if given.batch is not None and given.batch < 1:
        parser.error("--batch needs a positive number")
    words = [*given.words, *[str(_PACKAGE / "tests")] * given.theano, *_translated(rest)]
    if missing := _missing(words):
        print(
            f"theano-nose: cannot import {', '.join(missing)}. Install the extra 'test': in "
            'Theano\'s source, run `pip install ".[test]"`.',
            file=sys.stderr,
        )
        return 2
    if given.batch:
        return _in_batches(words, given.batch)
    status = _python([*runner, *_PYTEST, *words]).returncode
    return status if status >= 0 else 128 - status


def test(
    *arguments: str | int,
    verbose: int = 1,
    extra_argv: Sequence[str] | None = None,
    coverage: bool = False,
    capture: bool = True,
    knownfailure: bool = True,
) -> bool:
    """Run Theano's tests, and tell whether they all passed.

    :param arguments: options of ``theano-nose``, as is `extra_argv`. A first number is `verbose`.
    :param coverage: also report which lines ran, using the package ``coverage``.
    :param capture: hide what the tests print.
    :param knownfailure: let the tests that are known to fail do so.
    """
    if arguments and isinstance(arguments[0], int):
        verbose, arguments = arguments[0], arguments[1:]
    words = ["--theano", f"--verbosity={verbose - 2}", *map(str, arguments), *(extra_argv or ())]
    words += ["-s"] * (not capture) + ["--without-knownfailure"] * (not knownfailure)
    if coverage and importlib.util.find_spec("coverage") is None:
        raise ImportError("coverage=True needs the package coverage")
    status = main(words, ["-m", "coverage", "run", f"--source={_PACKAGE}"] if coverage else ())
    if coverage:
        _python(["-m", "coverage", "report"])
    return status == 0


test.__test__ = False  # type: ignore[attr-defined]
