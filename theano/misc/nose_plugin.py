"""A pytest plugin that runs tests written for nose: its names, its fixtures and its generators."""

from __future__ import annotations

import contextlib
import inspect
import re
import unittest
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pytest

from theano.gof.failure import extend_message

_TEST_NAME = re.compile(r"(?:^|[_.-])[Tt]est|^T_")
# The names of the function that sets a scope up and of the one that tears it down, leaving out
# those that pytest calls itself.
_MODULE = ("setup setUp setupModule", "teardown tearDown teardownModule")
_CLASS = ("setupClass setUpClass setupAll setUpAll", "teardownClass tearDownClass teardownAll")
_TEST = ("setup setUp", "teardown tearDown")


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the option that ``theano-nose --batch`` uses."""
    parser.addoption("--test-range", metavar="START:STOP", help="run only these of the tests")


def pytest_configure(config: pytest.Config) -> None:
    """Look in the files that nose looks in."""
    config.addinivalue_line("python_files", "test*.py")
    config.addinivalue_line("python_files", "*_tests.py")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keep the tests of ``--test-range``."""
    if span := config.getoption("--test-range"):
        items[:] = items[slice(*map(int, span.split(":")))]


@contextlib.contextmanager
def _fixtures_of(owner: object, names: tuple[str, str]) -> Iterator[None]:
    def call_first(choices: str) -> None:
        for name in choices.split():
            function = getattr(owner, name, None)
            if inspect.isfunction(function) or inspect.ismethod(function):
                function(*[owner][: len(inspect.signature(function).parameters)])
                return

    call_first(names[0])
    try:
        yield
    finally:
        call_first(names[1])


def _unless_unittest(owner: object, cls: type | None) -> object:
    return None if cls is not None and issubclass(cls, unittest.TestCase) else owner


@pytest.fixture(scope="module", autouse=True)
def _nose_module(request: pytest.FixtureRequest) -> Iterator[None]:
    with _fixtures_of(request.module, _MODULE):
        yield


@pytest.fixture(scope="class", autouse=True)
def _nose_class(request: pytest.FixtureRequest) -> Iterator[None]:
    with _fixtures_of(_unless_unittest(request.cls, request.cls), _CLASS):
        yield


@pytest.fixture(autouse=True)
def _nose_test(request: pytest.FixtureRequest) -> Iterator[None]:
    owner = request.instance if request.cls else getattr(request, "function", None)
    with _fixtures_of(_unless_unittest(owner, request.cls), _TEST):
        yield


class _Constructed(pytest.Class):
    """A test class with an ``__init__``, which pytest would leave out. It gets one without."""

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.original = self.obj
        self.obj = type(self.name, (self.original,), {"__init__": object.__init__})
        return super().collect()

    def newinstance(self) -> object:
        instance = super().newinstance()  # type: ignore[no-untyped-call]
        self.original.__init__(instance)
        return instance


def _class_collector(
    collector: pytest.Module | pytest.Class, name: str, cls: type[object]
) -> pytest.Class | None:
    if issubclass(cls, unittest.TestCase):
        return None
    has_tests = any(member.startswith("test") for member in dir(cls))
    kind = _Constructed if has_tests and cls.__init__ is not object.__init__ else pytest.Class
    return kind.from_parent(collector, name=name)


def _generator_test(
    collector: pytest.Module | pytest.Class, name: str, generator: Callable[..., Iterable[Any]]
) -> pytest.Function:
    """Return one test that runs all the yielded checks, each before the next is asked for."""

    def run(*instance: object) -> None:
        failures, count = [], 0
        for count, case in enumerate(generator(*instance), 1):
            check, *arguments = case if isinstance(case, (tuple, list)) else (case,)
            try:
                with _fixtures_of(check, _TEST):
                    check(*arguments)
            except unittest.SkipTest:
                continue
            except Exception as error:
                failures.append(
                    (error, f"\n  case {count}, {tuple(arguments)!r:.200}: {error!r:.200}")
                )
        if failures:
            cases = "".join(text for _, text in failures)
            extend_message(
                failures[0][0], f"\n{len(failures)} of {count} yielded cases failed:{cases}"
            )
            raise failures[0][0]

    vars(run).update(vars(generator))
    if not isinstance(collector, pytest.Class):
        return pytest.Function.from_parent(collector, name=name, callobj=run)
    setattr(collector.obj, name, run)  # so that pytest binds it to the instance that is set up
    return pytest.Function.from_parent(collector, name=name)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> pytest.Class | pytest.Function | list[pytest.Item] | None:
    """Collect what nose would, and pytest would skip or refuse."""
    if (
        not _TEST_NAME.search(name)
        or name.startswith("_")
        or not (inspect.isclass(obj) or inspect.isfunction(obj))
    ):
        return None
    if isinstance(collector, pytest.Module) and obj.__module__ != collector.obj.__name__:
        # An imported function, such as get_test_value, is not a test of this module.
        return [] if inspect.isfunction(obj) else None
    if not getattr(obj, "__test__", True):
        return None
    if inspect.isclass(obj):
        return _class_collector(collector, name, obj)
    if inspect.isgeneratorfunction(obj):
        return _generator_test(collector, name, obj)
    # A function with arguments and such a name is a helper, unless pytest takes it for a test.
    takes_nothing = len(inspect.signature(obj).parameters) == isinstance(collector, pytest.Class)
    if takes_nothing and not collector.funcnamefilter(name):
        return pytest.Function.from_parent(collector, name=name)
    return None
