import subprocess

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof import compiler
from theano.native import probe
from theano.tensor.loops.op import can_generate
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, assert_close, check, sample


@pytest.mark.parametrize("shape", [(), (0,), (1,), (5,), (2, 0), (3, 2), (2, 1, 3, 2)])
def test_shapes(shape):
    check(T.mul, np.multiply, sample(*shape), sample(*shape, dtype="int8"))


@pytest.mark.parametrize(
    "index", [np.s_[None, :, None], np.s_[:, None, None], np.s_[None, None, :], np.s_[:, None]]
)
def test_broadcasting(index):
    def build(x, v):
        return x * v[index] + x[0, 0, 0]

    check(build, build, sample(3, 3, 3), sample(3))


def test_an_outer_operation():
    def build(u, v):
        return u[:, None] - v

    check(build, build, sample(3), sample(4))
    check(build, build, sample(0), sample(4), gradient=False)


@pytest.mark.parametrize("shape", [(300_001,), (701, 403), (3, 100_003), (100_003, 3)])
def test_sizes_that_are_split_and_tiled(shape):
    def build(x, y):
        return x - y.T

    check(build, build, sample(*shape), sample(*shape[::-1]), gradient=False)


def test_more_inputs_than_a_loop_takes():
    arrays = [sample(3, seed=k) for k in range(100)]
    check(T.add, lambda *a: sum(a), *arrays, gradient=False)


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])
def test_only_broadcastable_axes_stretch(mode):
    x, y = T.dmatrices("x", "y")
    with pytest.raises(ValueError, match=r"\(1, 3\)"):
        theano.function([x, y], -(x + y), mode)(np.ones((2, 3)), np.ones((1, 3)))


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
def test_in_place(mode):
    x, array = T.dvector(), np.ones(2)
    negate = T.Elemwise(theano.scalar.neg, {0: 0})
    theano.function([theano.In(x, mutable=True)], negate(x), mode, accept_inplace=True)(array)
    assert array.tolist() == [-1, -1]
    with pytest.raises(TypeError, match="cannot write"):
        T.Elemwise(theano.scalar.add, {0: 0})(T.fvector(), x)


def test_a_scalar_op_in_python():
    class Halve(theano.scalar.UnaryScalarOp):
        def impl(self, x):
            return x / 2

        def grad(self, inputs, output_grads):
            return [output_grads[0] / 2]

    check(T.Elemwise(Halve(theano.scalar.same_out)), lambda x: x / 2, sample(2, 3), in_c=False)


def test_an_array_on_the_left():
    x = T.dvector()
    assert_close((np.ones(2) - np.float64(2) * x).eval({x: [1, 2]}), [-1, -3])


def test_a_comparison_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(T.dscalar() < 1)


@pytest.mark.parametrize("compat, wanted", [("0.7", [3, 1, 2]), ("1.0", [2, 1, True])])
def test_dialects_are_fixed_when_the_graph_is_built(compat, wanted):
    x = T.dscalar()
    with theano.change_flags(compat=compat):
        rounded, larger, both = T.round(x), T.maximum(x, x), (x > 0) + (x > 1)
    assert theano.function([x], [rounded, T.grad(larger, x), both], PYTHON)(2.5) == wanted


@pytest.mark.skipif(not can_generate() or probe.facts().is_clang, reason="reads GCC's report")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_rectifier_and_its_mask_are_vectorised(tmp_path, dtype):
    x = T.vector(dtype=dtype)
    y = T.maximum(2 * x, 0)
    (node,) = theano.function([x], [y, T.eq(y, 2 * x)], mode="FAST_RUN").maker.fgraph.apply_nodes
    source, toolchain = node.op.kernel(node)
    if any("sanitize" in argument for argument in toolchain.arguments):
        pytest.skip("checks on each access prevent it")
    (tmp_path / "loop.c").write_text(toolchain.preamble + source)
    command = [*compiler.command(), "-xc", "loop.c", *toolchain.sure_arguments(), "-fopt-info-vec"]
    assert (
        "loop vectorized"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    )
    # Wide registers that are left in use would stall the caller.
    subprocess.run([*command, "-S"], cwd=tmp_path, check=True)
    code = (tmp_path / "loop.s").read_text().rpartition("#NO_APP")[2]
    assert ("vzeroupper" in code) == ("%ymm" in code or "%zmm" in code)
