"""``makeTester``: a test case for an op, made from tables of inputs."""

from __future__ import annotations

import sys
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import theano
import theano.tensor as T
from theano.gof.utils import as_list
from theano.tests import unittest_tools


def rand(*shape: int) -> np.ndarray:
    """Return numbers of ``floatX`` between -1 and 1, from NumPy's global generator."""
    return np.asarray(np.random.uniform(-1, 1, shape), theano.config.floatX)


class _OpTester(unittest.TestCase):
    """The tests. A subclass has the arguments of `makeTester` in `spec`."""

    __test__ = False
    spec: dict[str, Any]

    def _cases(self, table: str) -> Iterator[tuple[str, list[Any]]]:
        if self.spec["skip"]:
            self.skipTest(str(self.spec["skip"]))
        for label, values in (self.spec[table] or {}).items():
            yield label, [np.array(value) for value in values]

    def _function(self, values: list[Any]) -> Any:
        inputs = [T.TensorType(x.dtype.name, [n == 1 for n in x.shape])() for x in values]
        outputs = self.spec["op"](*inputs)
        is_inplace = any(getattr(out.owner.op, "destroy_map", None) for out in as_list(outputs))
        specs = [theano.In(var, mutable=is_inplace) for var in inputs]
        return theano.function(specs, as_list(outputs), self.spec["mode"], accept_inplace=True)

    def test_good(self) -> None:
        for label, values in self._cases("good"):
            expected = self.spec["expected"]
            wanted = expected(*map(np.array, values)) if callable(expected) else expected[label]
            results, tolerance = self._function(values)(*values), self.spec["eps"]
            for got, want in zip(results, as_list(wanted), strict=True):
                want = np.asarray(want)
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape), label)
                if got.dtype.kind in "fc":
                    tolerance = max(tolerance, 100 * float(np.finfo(got.dtype).eps))
                np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)
            for description, check in (self.spec["checks"] or {}).items():
                self.assertTrue(check(values, results), f"{label}: {description}")

    def test_bad_build(self) -> None:
        for label, values in self._cases("bad_build"):
            with self.assertRaises(Exception, msg=f"{label}: the node was built"):  # noqa: B017
                self.spec["op"](*map(theano.shared, values))

    def test_bad_runtime(self) -> None:
        for label, values in self._cases("bad_runtime"):
            function = theano.function(
                [],
                self.spec["op"](*map(theano.shared, values)),
                self.spec["mode"],
                accept_inplace=True,
            )
            with self.assertRaises(Exception, msg=f"{label}: the call succeeded"):  # noqa: B017
                function()

    def test_grad(self) -> None:
        for _, values in self._cases("good" if self.spec["grad"] is True else "grad"):
            options = {"rel_tol": self.spec["grad_rtol"], "eps": self.spec["grad_eps"]}
            unittest_tools.verify_grad(self.spec["op"], values, mode=self.spec["mode"], **options)


def makeTester(
    name: str,
    op: Any,
    expected: Any,
    checks: dict[str, Callable[[Any, Any], Any]] | None = None,
    good: Any = None,
    bad_build: Any = None,
    bad_runtime: Any = None,
    grad: Any = None,
    mode: Any = None,
    grad_rtol: float | None = None,
    eps: float = 1e-10,
    skip: Any = False,
    grad_eps: float | None = None,
) -> type[unittest.TestCase]:
    """Return a test case for `op`. Each table maps a label to a tuple of input arrays.

    :param expected: computes the right results from the inputs, or maps each label to them.
    :param checks: further conditions, by description, on the lists of inputs and of results.
    :param good: inputs that must give the expected dtypes, shapes and values, within `eps`.
    :param bad_build: inputs whose types the op must refuse.
    :param bad_runtime: inputs for which the call must raise.
    :param grad: inputs for ``verify_grad``, or True for those of `good`.
    :param skip: a reason to skip the tests.
    """
    spec, frame = dict(locals()), sys._getframe(1)
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    members = {"spec": spec, "__test__": True, "__module__": frame.f_globals.get("__name__")}
    return type(name, (_OpTester,), members)


def makeBroadcastTester(
    op: Any, expected: Any, checks: Any = None, name: str | None = None, **kwargs: Any
) -> type[unittest.TestCase]:
    """The same as `makeTester`. With ``inplace=True``, the result must be the first input."""
    checks, reference = dict(checks or {}), expected
    if kwargs.pop("inplace", False):
        checks["the result is written over the first input"] = lambda inputs, results: (
            np.array_equal(inputs[0], results[0], equal_nan=True)
        )

        def expected(*inputs: Any) -> np.ndarray:
            return np.array(reference(*inputs), inputs[0].dtype)

    return makeTester(name or f"{op}Tester", op, expected, checks, **kwargs)
