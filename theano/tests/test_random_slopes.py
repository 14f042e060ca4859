"""The gradient of every op agrees with finite differences, on random costs."""

import contextlib
import importlib
import pkgutil

import pytest

import theano
from theano.gof import graph
from theano.tests.random_slopes import trial
from theano.tests.random_slopes.cases import STEPS

_BASES = "theano.gof.op", "theano.scalar.base"
#: Modules and classes whose gradients no cost here can reach, and why.
NOT_DRAWN = {
    "needs a device or several ranks": "theano.gpu theano.distributed",
    "draws, and so has no slope": "theano.sandbox.multinomial theano.sparse.sandbox.sp2 "
    "mrg_uniform RandomFunction",
    "refuses a gradient": "UndefinedGrad",
    "is differentiated by PyTensor": "theano.interop",
    "gives a sparse gradient for a dense matrix": "RowsWithSparseGrad",
    "puts its base class in the graph": "DialectElemwise Clipping",
    "is made by rewrites, after gradients are taken": "Loop SolveDefinite MaxOrMinusInfinity "
    "OutputGuard Usmm",
}


@pytest.mark.parametrize("seed", range(300))
def test_the_gradient_of_a_random_cost(seed):
    verdict = trial.check_seed(seed, generated=0.03)
    assert not verdict.outcome.startswith("wrong"), str(verdict)


def test_few_costs_are_skipped():
    outcomes = [trial.check_seed(seed).outcome for seed in range(300, 400)]
    assert sum(outcome.startswith("skipped") for outcome in outcomes) <= 3


@pytest.mark.parametrize("fault", [lambda g: g * 1.001, theano.scalar.conj], ids=["size", "conj"])
def test_a_wrong_gradient_is_found(monkeypatch, fault):
    monkeypatch.setattr(theano.scalar.Add, "pullback", lambda op, g, z, *x: [fault(g)] * len(x))
    assert any(trial.check_seed(seed).outcome == "wrong: slope" for seed in range(300))


def classes_with_a_gradient():
    for module in pkgutil.walk_packages(theano.__path__, "theano."):
        if not any(
            word in module.name for word in (".tests", "__main__", "gpu", "cuda", "interop")
        ):
            importlib.import_module(module.name)
    found, bases = set(), [theano.Op]
    while bases:
        for cls in bases.pop().__subclasses__():
            bases.append(cls)
            owners = [c for c in cls.__mro__[:-1] if {"grad", "L_op", "pullback"} & set(vars(c))]
            is_ours = cls.__module__.startswith("theano.") and ".tests" not in cls.__module__
            if is_ours and owners and owners[0].__module__ not in _BASES:
                found.add(cls)
    return found


def drawn_ops():
    """Yield the ops of each step, with all its choices, and those of its slope."""
    for family, template, takes_complex in STEPS:
        case, _ = trial.build(0)
        for text in dict.fromkeys(case.chosen(template) for _ in range(200)):
            case.add("T.complex(x, y)" if takes_complex and family == "sparse" else "x")
            case.add_step(family, text, takes_complex, as_slope=False)
            with contextlib.suppress(theano.gradient.NullTypeGradError):
                case.add(f"T.grad(total({case.last}), x, disconnected_inputs='ignore')")
        yield from (var.owner.op for var in graph.ancestors(case.values) if var.owner)


def test_every_op_with_a_gradient_is_drawn():
    excused = " ".join(NOT_DRAWN.values()).split()
    missing = {
        cls
        for cls in classes_with_a_gradient()
        if cls.__name__ not in excused and not cls.__module__.startswith(tuple(excused))
    }
    for op in drawn_ops():
        missing -= {*type(op).__mro__, *type(getattr(op, "scalar_op", None)).__mro__}
    assert not sorted(cls.__name__ for cls in missing)
