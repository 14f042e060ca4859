"""Builds the sdist, and from it a wheel for each platform, for the Python that runs this.

Zig compiles them all. The headers of another platform come from conda-forge's Python, through
micromamba, and from NumPy's wheel. The exit status is 1 if any wheel is missing.

The wheels do not use the stable ABI. It has vectorcall only from Python 3.12, and never the macros
with which each step of the virtual machine reads its lists and tuples.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "wheels"
VERSION = sysconfig.get_python_version()
SHORT_VERSION = VERSION.replace(".", "")


@dataclass(frozen=True)
class Platform:
    conda: str
    zig: str
    tag: str
    numpy_tag: str  # NumPy's wheel may have this one instead
    suffix: str

    @property
    def is_host(self) -> bool:
        return self.suffix.format(SHORT_VERSION) == sysconfig.get_config_var("EXT_SUFFIX") and (
            sys.platform != "darwin" or os.uname().machine == "arm64"
        )


PLATFORMS = {
    "linux-x86_64": Platform(
        "linux-64",
        "x86_64-linux-gnu.2.17",
        "manylinux_2_17_x86_64",
        "manylinux_2_28_x86_64",
        ".cpython-{}-x86_64-linux-gnu.so",
    ),
    "linux-aarch64": Platform(
        "linux-aarch64",
        "aarch64-linux-gnu.2.17",
        "manylinux_2_17_aarch64",
        "manylinux_2_28_aarch64",
        ".cpython-{}-aarch64-linux-gnu.so",
    ),
    "macos-arm64": Platform(
        "osx-arm64",
        "aarch64-macos.11.0",
        "macosx_11_0_arm64",
        "macosx_14_0_arm64",
        ".cpython-{}-darwin.so",
    ),
    "windows-x86_64": Platform(
        "win-64",
        "x86_64-windows-gnu",
        "win_amd64",
        "win_amd64",
        ".cp{}-win_amd64.pyd",
    ),
}


class Failure(Exception):
    """Why a wheel could not be built."""


def run(job: str, *command: str | Path, **environment: str) -> str:
    """Return what `command` prints. `job` completes "could not ..."."""
    if not shutil.which(command[0]):
        raise Failure(f"could not {job}: {command[0]} is not installed")
    process = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, errors="replace"
    )
    if process.returncode:
        last_lines = process.stdout.splitlines()[-10:] + process.stderr.splitlines()[-30:]
        raise Failure("\n    ".join([f"could not {job}:", *last_lines]))
    return process.stdout


def fetch_python(platform: Platform) -> Path:
    """Return a folder with the platform's Python and NumPy, neither of which is ever run."""
    prefix = WORK / f"{platform.conda}-{VERSION}"
    if not (prefix / "numpy").is_dir():
        shutil.rmtree(prefix, ignore_errors=True)
        run(
            "fetch Python's headers",
            *("micromamba", "create", "--yes", "--no-deps", "--prefix", prefix),
            *("--platform", platform.conda, "--channel", "conda-forge"),
            f"python={VERSION}.*=*_cp{SHORT_VERSION if sys.version_info >= (3, 13) else 'ython'}",
        )
        run(
            "fetch NumPy's headers",
            *(sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-compile"),
            *("--platform", platform.tag, "--platform", platform.numpy_tag),
            *("--target", prefix, "numpy>=2"),
        )
    return prefix


def build(job: str, kind: str, source: Path, *options: str, **environment: str) -> Path:
    """Build a distribution in a folder of its own, and return it."""
    folder = WORK / kind
    shutil.rmtree(folder, ignore_errors=True)
    command = [sys.executable, "-m", "build", "--no-isolation", f"--{kind}", "--outdir", folder]
    run(job, *command, "--config-setting=--global-option=--quiet", *options, source, **environment)
    (result,) = folder.iterdir()
    return result


def build_wheel(platform: Platform, sdist: Path) -> Path:
    suffix = platform.suffix.format(SHORT_VERSION)
    python = "" if platform.is_host else str(fetch_python(platform))
    # Always the same folder, so that Zig finds unchanged files in its cache.
    source = WORK / sdist.name.removesuffix(".tar.gz")
    shutil.rmtree(source, ignore_errors=True)
    with tarfile.open(sdist) as archive:
        archive.extractall(WORK, filter="data")
    wheel = build(
        "compile the runtime",
        *("wheel", source, f"--config-setting=--build-option=--plat-name={platform.tag}"),
        THEANO_TARGET=platform.zig,
        THEANO_TARGET_PYTHON=python,
        SETUPTOOLS_EXT_SUFFIX=suffix,
    )
    with zipfile.ZipFile(wheel) as archive:
        if f"theano/native/_runtime{suffix}" not in archive.namelist():
            raise Failure("the runtime is missing from it")
    if platform.tag.startswith("manylinux") and sys.platform == "linux":
        audit = run("audit it", sys.executable, "-m", "auditwheel", "show", "--json", wheel)
        if (tag := json.loads(audit)["overall_tag"]) != platform.tag:
            raise Failure(f"auditwheel gives it the tag {tag}, not {platform.tag}")
    return wheel


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("platforms", nargs="*", help=f"some of: {', '.join(PLATFORMS)}")
    names = parser.parse_args().platforms or list(PLATFORMS)
    if unknown := [name for name in names if name not in PLATFORMS]:
        parser.error(f"{unknown[0]} is none of {', '.join(PLATFORMS)}")
    dist = ROOT / "dist"
    dist.mkdir(exist_ok=True)
    try:
        sdist = Path(shutil.copy(build("build the sdist", "sdist", ROOT), dist))
    except Failure as failure:
        sys.exit(f"Nothing was built: {failure}")
    print(f"sdist: {sdist.relative_to(ROOT)}", flush=True)
    missing = []
    for name in sorted(names, key=lambda name: not PLATFORMS[name].is_host):
        print(f"{name}: ", end="", flush=True)
        for old in dist.glob(f"*-cp{SHORT_VERSION}-{PLATFORMS[name].tag}.whl"):
            old.unlink()
        try:
            print(Path(shutil.copy(build_wheel(PLATFORMS[name], sdist), dist)).relative_to(ROOT))
        except Failure as failure:
            print(f"NOT BUILT: {failure}")
            missing.append(name)
    if missing:
        print(f"There is no wheel for {', '.join(missing)}. The reasons are above.")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
