import pytest

import theano
from theano import gof
from theano.gof.opt import in2out
from theano.tests.gof.toys import destroy, f, g, graph_of, h


def swap(old, new):
    return gof.local_optimizer([old])(lambda node: [new(*node.inputs)])


def after(optimizer, build, *features):
    fgraph = graph_of(build, *features)
    optimizer.optimize(fgraph)
    fgraph.check_integrity()
    return str(fgraph)


def test_merge():
    def build(x, y):
        one, other = gof.Constant(gof.generic, 1, "c"), gof.Constant(gof.generic, 1, "c")
        return f(h(g(x, one)), h(g(x, other)), g(y, one))

    assert after(gof.MergeOptimizer(), build) == "[f(*1 -> h(g(x, c)), *1, g(y, c))]"


def test_merge_keeps_values_that_are_each_overwritten():
    def build(x, y):
        return [destroy(f(x), x), destroy(f(x), y)]

    assert "*1" not in after(gof.MergeOptimizer(), build, gof.DestroyHandler())


@pytest.mark.parametrize("ignore, wanted", [(False, "[h(x, y)]"), (True, "[g(x, y)]")])
def test_topo_optimizer_and_new_nodes(ignore, wanted):
    group = gof.LocalOptGroup(swap(f, g), swap(g, h))
    assert after(gof.TopoOptimizer(group, ignore_newtrees=ignore), f) == wanted


def test_equilibrium_settles_and_merges():
    optimizer = gof.EquilibriumOptimizer([swap(g, h), swap(f, g), gof.MergeOptimizer()])
    assert after(optimizer, lambda x, y: [f(x), h(x)]) == "[*1 -> h(x), *1]"


def test_rewrites_that_undo_each_other_are_stopped():
    with pytest.raises(RuntimeError, match="never settles"):
        after(gof.EquilibriumOptimizer([swap(f, g), swap(g, f)]), f)


def test_on_opt_error(caplog):
    broken = in2out(gof.local_optimizer([f])(lambda node: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        after(broken, f)
    with theano.change_flags(on_opt_error="warn"):
        assert after(broken, f) == "[f(x, y)]"
    assert "ZeroDivisionError" in caplog.text


@pytest.fixture
def db():
    inner, outer = gof.EquilibriumDB(), gof.SequenceDB()
    inner.register("g_to_h", swap(g, h), "all", "late")
    outer.register("inner", inner, 2, "all", "late")
    outer.register("f_to_g", in2out(swap(f, g)), 1, "all")
    return outer


@pytest.mark.parametrize(
    "query, op",
    [
        (gof.Query(["all"]), h),
        (gof.Query([]), f),
        (gof.Query(["f_to_g"]), g),
        (gof.Query(["all"]).excluding("g_to_h"), g),
        (gof.Query(["all"]).requiring("late"), f),
        (gof.Query(["all"], position_cutoff=1.5), g),
        (gof.Query(["all"], subquery={"inner": gof.Query([])}), g),
    ],
)
def test_queries(db, query, op):
    assert after(db.query(query), f) == f"[{op}(x, y)]"


def test_tags_as_text(db):
    assert after(db.query("+all", "-late"), f) == "[g(x, y)]"
    with pytest.raises(ValueError, match="must start"):
        db.query("all")


def test_bad_registrations(db):
    with pytest.raises(ValueError, match="already"):
        db.register("inner", gof.MergeOptimizer(), 3)
    with pytest.raises(TypeError, match="neither"):
        db.register("other", print, 3)
