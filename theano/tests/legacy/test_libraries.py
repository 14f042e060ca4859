"""What libraries of 2013 to 2021 rely on, beyond the manual."""

import importlib
import io
import itertools

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import theano
import theano.sparse as S
import theano.tensor as T
from theano.gof import graph
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor import inplace
from theano.tensor.shared_randomstreams import RandomStreams

close = np.testing.assert_allclose


def named(dotted):
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module), name)


def test_relu_of_an_array_is_an_array():
    result = T.nnet.relu(np.array([-1.0, 2.0]))
    assert isinstance(result, np.ndarray) and result.tolist() == [0, 2]


def test_scan_state_is_a_slice_of_a_buffer_that_begins_with_the_initial_value():
    x = T.dvector()
    total, _ = theano.scan(lambda item, so_far: so_far + item, x, T.constant(np.float64(5)))
    assert isinstance(total.owner.op, T.subtensor.Subtensor)
    assert total.owner.inputs[0].eval({x: [1, 2]}).tolist() == [5, 6, 8]


def test_scan_op_shows_its_inner_graph():
    x = T.dvector()

    def step(item):
        doubled = 2 * item
        doubled.name = "inner"
        return doubled + 1

    out, _ = theano.scan(step, x)
    (op,) = [
        n.op for n in graph.io_toposort([x], [out]) if isinstance(n.op, theano.scan_module.Scan)
    ]
    assert len(op.inputs) == 1
    assert "inner" in [var.name for var in graph.ancestors(op.outputs)]


def test_toposort_visits_the_last_operand_first():
    """Libraries list their parameters in this order, and weights are saved by position."""
    x = T.dvector()
    first, last = T.exp(x), T.sin(x)
    order = graph.io_toposort([x], [first + last])
    assert order[:2] == [last.owner, first.owner]


def test_image_gradient_of_the_old_convolution_needs_no_images():
    """Before 0.8, a convolution was transposed by differentiating it at a valueless variable."""
    from theano.tensor.nnet.conv import conv2d

    unused, top = T.dtensor4(), T.dtensor4()
    filters = theano.shared(np.ones((1, 1, 2, 2)))
    forward = conv2d(unused, filters, image_shape=(1, 1, 3, 3), filter_shape=(1, 1, 2, 2))
    back = forward.owner.op.grad((unused, filters), (top,))[0]
    result = theano.function([top], back)(np.ones((1, 1, 2, 2)))
    np.testing.assert_array_equal(result[0, 0], np.outer([1, 2, 1], [1, 2, 1]))


def test_dnn_present_answers_without_a_gpu():
    from theano import gpuarray

    assert gpuarray.dnn.dnn_present() is False


def test_obsolete_warning_flag_can_be_set():
    theano.config.warn.sum_div_dimshuffle_bug = False


@pytest.mark.parametrize(
    "name",
    """
    scan_module.scan_op:Scan sparse:enable_sparse scalar.basic:same_out_nocomplex
    tensor.nnet.sigm:ScalarSigmoid printing:var_descriptor printing:min_informative_str
    printing:_TagGenerator gof.op:debug_assert gof.op:debug_error_message compat:exc_message
    compat:get_unbound_function tensor.basic:_allclose version:short_version
    tests.record:RecordMode tests.disturb_mem:disturb_mem sandbox.softsign:softsign
    sparse.sandbox.sp2:sampling_dot gof.cmodule:get_lib_extension misc.strutil:render_string
    """.split(),
)
def test_name_that_libraries_import_exists(name):
    module, attribute = name.split(":")
    assert hasattr(importlib.import_module(f"theano.{module}"), attribute)


def test_change_flags_can_be_left_twice():
    """A pymc3 3.11 model does so whenever it is entered inside itself."""
    before = theano.config.compute_test_value
    block = theano.change_flags(compute_test_value="ignore")
    block.__enter__()
    block.__exit__(None, None, None)
    block.__exit__(None, None, None)
    assert theano.config.compute_test_value == before


def test_a_scalar_type_serves_as_a_dtype():
    assert T.vector(dtype=theano.scalar.uint32).dtype == "uint32"


def test_tensor_scal_is_the_scalar_module():
    assert T.scal.uint32 == theano.scalar.uint32


def test_special_scalar_ops_have_st_impl():
    from theano.scalar.basic_scipy import GammaLn, Psi

    assert np.isclose(Psi.st_impl(2.0), scipy.special.psi(2.0))
    assert np.isclose(GammaLn.st_impl(3.0), np.log(2.0))


def test_flags_have_the_spelling_of_theano_pymc():
    assert theano.config.gcc__cxxflags == theano.config.gcc.cxxflags
    with theano.config.change_flags(compute_test_value="ignore"):
        assert theano.config.compute_test_value == "ignore"


def test_infer_shape_may_take_the_fgraph_first():
    class Twice(theano.Op):
        __props__ = ()
        itypes = otypes = [T.dvector]

        def perform(self, node, inputs, output_storage):
            raise AssertionError("only the shape was wanted")

        def infer_shape(self, fgraph, node, shapes):
            return shapes

    x = T.dvector("x")
    assert theano.function([x], Twice()(x).shape, mode="FAST_RUN")([1.0, 2.0]) == [2]


def test_a_composite_scalar_op_applies_to_tensors():
    a, x = theano.scalar.float64("a"), T.dvector("x")
    op = T.Elemwise(theano.scalar.Composite([a], [a * a + 1]))
    assert op(x).eval({x: [2.0]}).tolist() == [5.0]


@pytest.mark.parametrize(
    "path", ["tensor.nnet.sigm", "tensor.type_other", "compile.pfunc", "scan_module.scan_op"]
)
def test_module_paths_of_earlier_releases_import(path):
    importlib.import_module(f"theano.{path}")


def test_scan_ignores_the_old_inplace_key():
    x = T.dvector()
    state = {"initial": T.constant(np.float64(0)), "inplace": x}
    totals, _ = theano.scan(lambda item, total: total + item, x, [state])
    close(totals.eval({x: [1, 2]}), [1, 3])


def test_accept_inplace_allows_an_input_to_be_overwritten():
    x = T.dvector()
    f = theano.function([x], inplace.neg_inplace(x), accept_inplace=True)
    close(f(np.array([1.0, 2.0])), [-1, -2])


def test_verify_grad_takes_an_inplace_op():
    theano.gradient.verify_grad(inplace.sqr_inplace, [np.ones(2)], rng=np.random.RandomState(0))


def test_choose_broadcasts_a_tuple_of_choices():
    picks, a, b = T.imatrix(), T.dmatrix(), T.dmatrix()
    values = np.array([[0, 1], [1, 0]], "int32"), np.ones((2, 1)), np.zeros((1, 2))
    result = theano.function([picks, a, b], T.choose(picks, (a, b)))(*values)
    close(result, np.choose(values[0], values[1:]))


def test_stack_takes_tensors_by_keyword():
    assert T.stack(tensors=[T.ones(2), T.zeros(2)], axis=1).eval().shape == (2, 2)


def test_specify_shape_of_a_sparse_variable():
    m = theano.shared(scipy.sparse.csr_matrix(np.eye(2)))
    assert T.specify_shape(m, (2, 2)).shape.eval().tolist() == [2, 2]


def test_sparse_get_item_list_takes_index_by_keyword():
    m = S.as_sparse_variable(scipy.sparse.csr_matrix(np.eye(3)))
    close(S.get_item_list(m, index=np.array([2])).eval().toarray(), [[0, 0, 1]])


def test_sparse_type_has_the_bsr_format():
    assert S.SparseType("bsr", "float64").format == "bsr"


def test_mrg_takes_a_target():
    assert MRG_RandomStreams(1).uniform((2,), target="cpu").eval().shape == (2,)


def test_an_item_of_a_constant_is_a_scalar_constant():
    assert T.get_scalar_constant_value(T.constant(np.arange(6).reshape(2, 3))[1, 2]) == 5


def test_debugmode_takes_a_list_of_preallocations():
    mode = theano.compile.DebugMode(check_preallocated_output=["f_contiguous"])
    x = T.dmatrix()
    close(theano.function([x], x + 1, mode=mode)([[1.0]]), [[2]])


def test_permutation_with_ndim_1_and_no_size_is_a_vector():
    assert RandomStreams(1).permutation(n=5, ndim=1).eval().shape == (5,)


def test_load_with_mmap_mode_gives_a_memory_map(tmp_path):
    np.save(str(tmp_path / "a.npy"), np.arange(3))
    path = theano.Variable(theano.Generic())
    f = theano.function([path], T.load(path, "int64", (False,), mmap_mode="c"))
    assert isinstance(f(str(tmp_path / "a.npy")), np.memmap)


def test_a_function_lists_its_defaults():
    x = T.dscalar()
    assert len(theano.function([theano.In(x, value=1.0)], x + 1).defaults) == 1


def test_a_maker_lists_its_expanded_inputs():
    x = T.dscalar()
    assert theano.function([x], x + 1).maker.expanded_inputs[0].variable is x


def test_the_graph_of_a_function_has_its_name():
    x = T.dscalar()
    assert theano.function([x], x + 1, name="step").maker.fgraph.name == "step"


def test_vm_linker_calls_back_after_each_node():
    x, seen = T.dscalar(), []
    linker = theano.gof.vm.VM_Linker(callback=lambda node, **rest: seen.append(node))
    theano.function([x], x + 1, mode=theano.Mode(linker, None))(1)
    assert len(seen) == 1


def test_vm_linker_takes_lazy():
    x = T.dscalar()
    mode = theano.Mode(theano.gof.vm.VM_Linker(lazy=True))
    assert theano.function([x], x + 1, mode=mode)(1) == 2


def test_vm_linker_takes_allow_partial_eval():
    x = T.dscalar()
    mode = theano.Mode(theano.gof.vm.VM_Linker(allow_partial_eval=True))
    assert theano.function([x], [x + 1, x + 2], mode=mode)(1, output_subset=[1]) == [3]


def test_a_plain_optimizer_database_registers():
    database = theano.gof.DB()
    database.register("merge", theano.gof.MergeOptimizer(), "tag")
    assert "merge" in database


def test_python2x_has_ordered_dict():
    """As in 0.7."""
    assert named("theano.compat.python2x.OrderedDict")(a=1) == {"a": 1}


def test_conv_transp_3d_has_its_own_module():
    """As in 0.7."""
    assert named("theano.tensor.nnet.ConvTransp3D.convTransp3D") is T.nnet.convTransp3D


def test_null_type_is_in_gof():
    null = named("theano.gof.null_type.NullType")
    assert isinstance(theano.gradient.grad_undefined(T.exp, 0, T.dscalar()).type, null)


def test_a_scan_node_is_an_instance_of_scan():
    scan = named("theano.scan_module.scan_op.Scan")
    doubled, _ = theano.map(lambda item: 2 * item, T.dvector())
    nodes = [v.owner for v in theano.gof.graph.ancestors([doubled]) if v.owner]
    assert any(isinstance(node.op, scan) for node in nodes)


def test_map_variables_rewrites_a_graph():
    x, y = T.dscalars("x", "y")
    (result,) = theano.scan_module.scan_utils.map_variables(lambda v: y if v is x else v, [x + 1])
    assert result.eval({y: 2}) == 3


def test_pfunc_is_in_its_own_module():
    x = T.dscalar()
    assert named("theano.compile.pfunc.pfunc")([x], x + 1)(1) == 2


def test_rebuild_collect_shared_finds_the_shared_variables():
    w = theano.shared(1.0)
    *_, found = named("theano.compile.pfunc.rebuild_collect_shared")([w + 1], [])
    assert found[3] == [w]


def test_none_const_stands_for_no_axis():
    x = T.dmatrix()
    assert T.argmax(x, T.NoneConst).eval({x: [[0, 1], [5, 2]]}) == 2


def test_a_slice_can_be_an_input():
    x, part = T.dmatrix(), named("theano.tensor.type_other.SliceType")()()
    close(theano.function([x, part], x[part, [0]])(np.eye(2), slice(1, 2)), [[0]])


def test_advanced_inc_subtensor_is_a_function():
    result = T.advanced_inc_subtensor(T.zeros((2, 2)), T.ones(2), [0, 1], [1, 0])
    close(result.eval(), [[0, 1], [1, 0]])


def test_fourier_fft():
    x = T.dvector()
    close(named("theano.tensor.fourier.fft")(x, 4, 0).eval({x: [1, 0, 0, 0]}), np.ones(4))


def test_may_share_memory_is_in_misc():
    a = np.ones(3)
    assert named("theano.misc.may_share_memory.may_share_memory")(a, a[1:])


def test_prod_without_zeros():
    x = T.dvector()
    assert T.elemwise.ProdWithoutZeros()(x).eval({x: [2, 0, 3]}) == 6


def test_the_widths_of_integers_are_in_configdefaults():
    assert theano.configdefaults.python_int_bitwidth() == np.dtype("long").itemsize * 8


def test_topk_has_an_op_class():
    largest = T.topk(T.dvector(), 1, sorted=False)
    assert isinstance(largest.owner.op, named("theano.tensor.sort.TopKOp"))


def test_softmax_with_bias_has_an_op_class():
    close(T.nnet.SoftmaxWithBias()(T.zeros((1, 2)), T.zeros(2)).eval(), [[0.5, 0.5]])


def test_stack_traces_of_a_rewritten_graph_can_be_checked():
    x = T.dvector()
    assert theano.gof.opt.check_stack_trace(theano.function([x], T.exp(x)))


def test_a_subset_of_outputs_skips_the_others_and_keeps_the_updates():
    x, count = T.dvector("x"), theano.shared(0)
    f = theano.function([x], {"far": x[5], "sum": x.sum()}, updates={count: count + 1})
    assert f([1, 2], output_subset=["sum"]) == {"sum": 3} and count.get_value() == 1
    with pytest.raises(ValueError, match="output_subset"):
        f([1, 2], output_subset=["mean"])


def test_gradients_of_topk_fourier_and_bsr():
    values = np.random.RandomState(0).rand(3, 4)
    theano.gradient.verify_grad(lambda x: T.topk(x, 2, 0), [values])
    for n in (3, 6):
        theano.gradient.verify_grad(lambda x, n=n: abs(T.fourier.fft(x, n, 1)), [values])
    m = S.bsr_matrix(dtype="float64")
    product = S.structured_dot(m, values)
    f = theano.function([m], [product, T.grad(product.sum(), m)])
    result, slope = f(scipy.sparse.bsr_matrix(np.eye(3)))
    close(result, values)
    assert slope.format == "bsr"
    close(slope.diagonal(), values.sum(1))


def test_canonical_and_symbolic_slices_select_what_python_does():
    bounds, part, x = T.lscalars(3), T.slicetype(), T.arange(5)
    canonical, direction = T.get_canonical_form_slice(slice(*bounds), 5)
    f = theano.function(bounds, [x[canonical][::direction], x[T.make_slice(*bounds)]])
    g = theano.function([part], x[part])
    for start, stop, step in itertools.product(range(-7, 8, 2), range(-7, 8, 2), (-3, -1, 1, 2)):
        assert [a.tolist() for a in f(start, stop, step)] == [[*range(5)][start:stop:step]] * 2
        for each in (slice(None, stop, step), slice(start, None, step)):
            assert g(each).tolist() == [*range(5)][each]


def test_a_schedule_follows_comparisons_where_the_graph_allows():
    x = T.dvector()
    by_name = theano.gof.sched.key_to_cmp(str)
    linker = theano.PerformLinker(schedule=theano.gof.sched.sort_schedule_fn(by_name))
    f = theano.function([x], [T.tan(x), T.cos(T.sin(x))], theano.Mode(linker, None))
    assert [str(node.op.scalar_op) for node in f.fn.nodes] == ["sin", "cos", "tan"]


def test_dual_linker_hands_over_both_results():
    x, seen = T.dvector(), []
    linker = theano.gof.DualLinker(lambda a, b: seen.append((a[0].tolist(), b[0].tolist())))
    theano.function([x], -x, theano.Mode(linker, None))([1])
    assert seen == [([-1], [-1])]


def test_a_replayed_record_finds_where_two_runs_part():
    from theano.tests.record import MismatchError, RecordMode

    x, log = T.dvector(), io.StringIO()
    theano.function([x], x + 1, RecordMode(file_object=log))([1])
    replay = RecordMode(file_object=io.StringIO(log.getvalue() * 2), replay=True)
    f = theano.function([x], x + 1, replay)
    f([1])
    with pytest.raises(MismatchError):
        f([2])


def test_short_descriptions_and_assigned_printers():
    x, y = T.dvectors("x", "y")
    z, printing = T.mul(x + y, x), theano.printing
    assert printing.min_informative_str(z).splitlines()[2:] == ["  C. x", "  D. y", " <C>"]
    assert printing.var_descriptor(z).endswith("(C=x,D=y),<C>)")
    printer = theano.pprint.clone()
    printer.assign(T.add, printing.PatternPrinter("[%(1)s plus %(0)s]"))
    assert (printer(z), theano.pp(z)) == ("([y plus x] * x)", "((x + y) * x)")


def test_a_rewrite_may_take_the_fgraph_first_and_work_outside_a_graph():
    @theano.graph.opt.local_optimizer([T.sin])
    def to_cos(fgraph, node):
        assert fgraph is node.fgraph
        return [T.cos(*node.inputs)]

    x = T.dscalar("x")
    fgraph = theano.FunctionGraph([x], [T.sin(x)])
    theano.graph.opt.in2out(to_cos).optimize(fgraph)
    assert fgraph.clients[fgraph.inputs[0]][0][0].op == T.cos
    greedy = theano.graph.opt.pre_greedy_local_optimizer(fgraph, [to_cos], T.exp(T.sin(x)))
    assert theano.pp(greedy) == "exp(cos(x))"


def test_no_output_from_inplace_refuses_such_a_graph():
    x = T.dvector()
    fgraph = theano.FunctionGraph([x], [inplace.neg_inplace(x + 1)])
    fgraph.attach_feature(theano.gof.toolbox.NoOutputFromInplace())
    assert not fgraph.consistent()


def test_grad_scale_takes_an_array():
    x = T.dvector()
    slope = T.grad(theano.gradient.grad_scale(x, np.array([1.0, 3.0])).sum(), x)
    assert slope.eval({x: [0, 0]}).tolist() == [1, 3]
