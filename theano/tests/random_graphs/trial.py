"""One random graph, compiled in one random way and compared with its reference values."""

import random
import warnings
from unittest import mock

import numpy as np

import theano
from theano.gof.graph import ancestors
from theano.gof.utils import MethodNotDefined
from theano.tensor.rewrites import fusion
from theano.tests.random_graphs.graphs import REFUSALS, Graph, compute, value_of
from theano.tests.support import strided

LINKERS = ["cvm"] * 9 + ["cvm_nogc", "vm", "vm_nogc", "c|py", "c|py_nogc", "py"]
OPTIMIZERS = ["fast_run"] * 12 + ["o3", "o2", "fast_compile", None]
# Where these meet a tie, or by design, the gradient is not the slope of the cost.
NOT_SLOPES = ("max", "min", "clip", "zero_grad", "pool_2d", "relu", "sort", "thin", "float32")


class Trial:
    """A graph and a way to run it. Only a share of the trials, `generated`, use the compiler.

    Of those, some are large and run on one thread and on two, and some use the linker "c". In the
    rest, loops run through NumPy, and all other ops in the C runtime as usual.
    """

    def __init__(self, seed, generated=1.0):
        self.seed, self.rng = seed, random.Random(f"trial {seed}")
        rng = self.rng
        self.compiles = rng.random() < generated and bool(theano.config.cxx)
        self.linker, self.optimizer = rng.choice(LINKERS), rng.choice(OPTIMIZERS)
        kind = rng.random() if self.compiles else 1
        self.threads = (False, True) if kind < 0.15 else (False,)
        self.linker = "c" if 0.15 <= kind < 0.17 else self.linker
        self.graph = graph = Graph(seed, large=len(self.threads) > 1)
        self.outputs = [graph.pool[-1], *rng.sample(graph.pool, rng.randint(0, 2))]
        self.cost, self.gradients = None, {}
        if rng.random() < 0.35 and self.outputs[0].dtype.startswith("float"):
            self.cost, self.gradients = graph.gradients(self.outputs[0])
        self.updates = self._choose_updates() if rng.random() < 0.4 else {}
        self.outputs += [g for var, g in self.gradients.items() if var not in self.updates]
        self.mutable = {v for v in graph.inputs if v not in self.updates and rng.random() < 0.2}

    def _choose_updates(self):
        graph, updates = self.graph, {}
        aliased = {*graph.views, *(base for base, _ in graph.views.values())}
        for var in graph.inputs:
            shape = graph.values[var].shape
            alike = [v for v in graph.pool if v.type == var.type]
            alike = [v for v in alike if value_of(v, graph.values).shape == shape]
            other = self.gradients.get(var, self.rng.choice(alike[-2:]))
            new = other if self.rng.random() < 0.4 else var - other.astype(var.dtype) * 2
            if var not in aliased and new.type == var.type and graph.accepts(new):
                updates[var] = new
        return updates

    def traits(self):
        """Return words for what this trial covers."""
        flags = {
            "generated loops": self.compiles and self.linker != "py",
            "one thread against two": len(self.threads) > 1,
            "gradients": self.gradients,
            "updates": self.updates,
            "aliased inputs": self.graph.views,
            "mutable inputs": self.mutable,
        }
        words = [f"linker {self.linker}", f"optimizer {self.optimizer}"]
        words += [f"family {name}" for name in sorted(self.graph.families)]
        return words + [word for word, holds in flags.items() if holds]

    def _expect(self, holds, problem):
        story = [f"seed {self.seed}: {', '.join(self.traits())}", *self.graph.log, problem]
        assert holds, "\n".join(story)

    def _compile(self, shared, threads):
        free = [var for var in self.graph.given() if var not in shared]
        cxx = theano.config.cxx if self.compiles else ""
        flags = theano.change_flags(cxx=cxx, openmp=threads, openmp_elemwise_minsize=0)
        # Fusion is worth checking even where the fused steps then run through NumPy.
        with flags, mock.patch.object(fusion, "can_generate", lambda: True):
            return free, theano.function(
                [theano.In(var, mutable=var in self.mutable) for var in free],
                self.outputs,
                updates=[(shared[var], new) for var, new in self.updates.items()],
                givens=shared,
                mode=theano.Mode(self.linker, self.optimizer),
                on_unused_input="ignore",
                no_default_updates=True,
            )

    def _run(self, threads):
        """Return the outputs and the new state of two calls, the second on strided arguments."""
        graph, results = self.graph, []
        shared = {
            var: theano.shared(graph.values[var], broadcastable=var.broadcastable)
            for var in self.updates
        }
        try:
            free, function = self._compile(shared, threads)
        except MethodNotDefined:
            self._expect(self.linker == "c", "only the linker c may refuse an op")
            self.linker = "c|py"
            free, function = self._compile(shared, threads)
        for layout in (np.array, strided):
            given = {var: layout(value) for var, value in graph.given().items()}
            given |= {var: view(given[base]) for var, (base, view) in graph.views.items()}
            for var, state in shared.items():
                state.set_value(given[var], borrow=True)
            outputs = function(*[given[var] for var in free])
            results.append([*outputs, *(state.get_value() for state in shared.values())])
            lent = [given[var] for var in self.mutable]
            for var in free:
                if not any(given[var] is x or np.may_share_memory(given[var], x) for x in lent):
                    self._expect(np.array_equal(given[var], graph.values[var]), f"{var} changed")
                    aliased = any(np.may_share_memory(given[var], out) for out in outputs)
                    self._expect(not aliased, f"an output has the memory of {var}")
        return results

    def check(self):
        """Raise AssertionError if a value, a dtype or a shape differs from the reference."""
        variables = [*self.outputs, *self.updates.values()]
        wanted = compute(variables, self.graph.values)
        for var, g in self.gradients.items():
            shapes = [value_of(each, self.graph.values).shape for each in (var, g)]
            self._expect(shapes[0] == shapes[1], f"{var} and its gradient have the shapes {shapes}")
        runs = [self._run(threads) for threads in self.threads]
        for results in (results for run in runs for results in run):
            for k, (var, got, want) in enumerate(zip(variables, results, wanted, strict=True)):
                self._compare(f"result {k}", var, np.asarray(got), want)
        if len(runs) > 1 and not self._uses_blas(variables):
            same = all(map(np.array_equal, runs[0][0], runs[1][0]))
            self._expect(same, "two threads give other bits than one")
        if self.gradients and not any(word in "".join(self.graph.log) for word in NOT_SLOPES):
            self._check_slope()

    def _uses_blas(self, variables):
        owners = {type(var.owner.op).__name__ for var in ancestors(variables) if var.owner}
        in_loop = "Scan" in owners and "dot(" in "".join(self.graph.log)
        return "linalg" in self.graph.families or in_loop or any("Dot" in name for name in owners)

    def _compare(self, what, var, got, want):
        if got.dtype != want.dtype or got.shape != want.shape:
            excused = got.dtype == want.dtype and self._is_ill_conditioned(var, want, np.inf)
            self._expect(
                excused, f"{what} is {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
            )
        elif not (got == want).all():
            error = abs(got * 1.0 - want).max()
            tolerance = 1e-4 if _has_single_precision(var) else 1e-10
            if not error <= tolerance * (1 + abs(want * 1.0).max()):
                excused = np.isfinite(error) and self._is_ill_conditioned(var, want, error)
                self._expect(excused, f"{what} is off by {error}")

    def _is_ill_conditioned(self, var, want, error):
        """Tell whether rounding alone can move `var` by about `error`, as at a jump."""
        rng = np.random.default_rng(0)

        def round_otherwise(node, results):
            for value in results:
                is_float = isinstance(value, np.ndarray) and value.dtype.kind == "f"
                if is_float and not getattr(node.op, "view_map", None):
                    noise = 4 * np.finfo(value.dtype).eps * rng.standard_normal(value.shape)
                    value = np.asarray(value * (1 + noise), value.dtype)
                yield value

        for _ in range(20):
            try:
                (other,) = compute([var], self.graph.given(), round_otherwise)
            except REFUSALS:
                return True
            if other.shape != want.shape or not abs(other * 1.0 - want).max(initial=0) < error / 10:
                return True
        return False

    def _check_slope(self):
        """Compare the gradients with finite differences along one direction, where those settle."""
        if _has_single_precision(self.cost):
            return
        rng, given = np.random.default_rng(0), self.graph.given()
        moves = {var: rng.standard_normal(given[var].shape) for var in self.gradients}

        def cost_at(step):
            moved = {var: np.asarray(given[var] + step * move) for var, move in moves.items()}
            return compute([self.cost], given | moved)[0]

        try:
            (here,) = compute([self.cost], self.graph.values)
            left, right, far = ((cost_at(step) - here) / step for step in (-1e-7, 1.3e-7, 1e-5))
        except REFUSALS:
            return
        values = self.graph.values
        slope = sum((value_of(g, values) * moves[var]).sum() for var, g in self.gradients.items())
        # Where the graph as written rounds to a staircase, only the far point is on another stair.
        if max(abs(left - right), abs(left - far) / 100) < 1e-4 * (1 + abs(left)):
            self._expect(abs(slope - left) < 1e-2 * (1 + abs(left)), f"slope {slope}, not {left}")


def _has_single_precision(var):
    return any(getattr(x, "dtype", "") in ("float32", "complex64") for x in ancestors([var]))


def check_seed(seed, generated=1.0):
    """Run the trial of this seed, and return its traits."""
    strict = theano.change_flags(on_opt_error="raise", on_shape_error="raise")
    with warnings.catch_warnings(), np.errstate(all="ignore"), strict:
        warnings.simplefilter("ignore")
        trial = Trial(seed, generated)
        trial.check()
        return trial.traits()
