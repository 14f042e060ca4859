import io
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import ProfileStats
from theano.ifelse import ifelse

x = T.dvector("x")


@theano.as_op([T.dvector], [T.dvector])
def dawdle(v):
    time.sleep(0.01)
    return v


def report(stats):
    stats.summary(text := io.StringIO())
    return text.getvalue()


@pytest.mark.parametrize("linker", ["cvm", "vm", "py"])
def test_time_goes_to_the_node_that_took_it(linker):
    c, w, stats = T.iscalar(), theano.shared(np.ones(2)), ProfileStats(False)
    out = ifelse(c, dawdle(x), -x)
    f = theano.function([c, x], out, theano.Mode(linker), [(w, w * 2)], profile=stats)
    f(1, [1]), f(1, [1]), f(0, x=[1])
    assert stats.fct_callcount == stats.vm_callcount == 3 and w.get_value()[0] == 8
    assert sorted(stats.apply_callcount.values()) == [1, 2, 3, 3]
    assert 0.02 <= stats.op_time()[dawdle] <= stats.vm_call_time <= stats.fct_call_time
    assert "FromFunctionOp{dawdle}(x)" in report(stats).partition("run in Python")[2]
    stats.reset()
    assert not stats.apply_time and not stats.fct_callcount


def test_the_body_of_a_loop_is_timed_at_each_step():
    def loop(**options):
        return theano.scan(lambda v: T.tanh(v) * x, outputs_info=x, n_steps=7, **options)[0]

    whole, own = ProfileStats(False), ProfileStats(False)
    theano.function([x], loop(name="steps"), "FAST_RUN", profile=whole)([1, 2])
    theano.function([x], loop(profile=own), "FAST_RUN")([1, 2])
    assert "Inside for{steps} > Loop: 7 runs" in report(whole) and "Loop: 7 runs" in report(own)


def test_float64_is_traced_to_its_line():
    a, i, stats = T.fvector("a"), T.ivector("i"), ProfileStats(False)
    out, line = T.exp(a * 2 + i), sys._getframe().f_lineno
    theano.function([a, i], out, profile=stats)
    (found,) = report(stats).partition("float32 graph\n")[2].splitlines()[1:]
    assert "i: int32" in found and f"line {line}" in found
    theano.function([a], T.exp(a * 2), profile=(clean := ProfileStats(False)))
    assert "float64" not in report(clean)


def test_memory_and_optimizer():
    flags = {"profile_memory": True, "profile_optimizer": True, "profiling.min_peak_memory": True}
    with theano.change_flags(flags):
        a, b, stats = T.exp(x), T.sin(x), ProfileStats(False)
        outputs = [a.max(), b.max(), a.min(), b.min() * 2 * 3]
        theano.function(
            [x],
            outputs,
            theano.Mode("cvm", "fast_run").excluding("fusion", "inplace"),
            profile=stats,
        )(np.ones(1000))
        text = report(stats)
    peak, least = (int(text.split(key)[1].split()[0]) for key in ("gc=True:", "all orders:"))
    assert (peak // 8000, least // 8000) == (2, 1)
    assert stats.rewrites["local_mul_canonizer_of_floats"][2] == 1 and "canonicalize" in text


def test_the_first_call_can_be_ignored_and_a_profiled_function_pickled():
    with theano.change_flags({"profiling.ignore_first_call": True}):
        f = theano.function([x], -x, profile=ProfileStats(False))
    f([1]), f([1])
    assert f.profile.fct_callcount == 1 and pickle.loads(pickle.dumps(f))([1]) == -1
    with pytest.raises(TypeError, match="profile must be"):
        theano.function([x], -x, profile=[])


def test_profile_mode(capsys):
    slow, quick = theano.ProfileMode("py"), theano.ProfileMode()
    theano.function([x], dawdle(x), slow.excluding("fusion"))([1])
    theano.function([x], -x, quick)([1])
    slow.print_summary(), slow.print_diff_summary(quick)
    lines = capsys.readouterr().out.splitlines()
    assert "    1.000    FromFunctionOp{dawdle}" in lines and "+0.0" in lines[-2]


def test_the_flag_reports_at_exit(tmp_path):
    code = "import theano; x = theano.tensor.vector(); theano.function([x], -x, name='mine')([1])"
    flags = f"cxx=,profile=True,profiling.destination={tmp_path / 'report'}"
    subprocess.run(
        [sys.executable, "-c", code], env={**os.environ, "THEANO_FLAGS": flags}, check=True
    )
    assert "Message: mine" in (tmp_path / "report").read_text()


@pytest.mark.parametrize("linker", ["cvm", "vm", "py"])
def test_the_tables_give_the_largest_shapes_seen(linker):
    a, w, stats = T.dmatrix("a"), theano.shared(np.ones((5, 3)), "w"), ProfileStats(False)
    steps = theano.scan(lambda r, h: T.tanh(h + r).sort(), a.dot(w), T.zeros(3))[0]
    f = theano.function([a], steps, theano.Mode(linker), [(w, w * 2)], profile=stats)
    for rows in (2, 2, 9, 4, 9, 9, 9, 7, 9):  # calls 1, 2, 4 and 8 are looked at
        f(np.ones((rows, 5)))
    outside, _, inside = report(stats).partition("Inside")
    assert outside.count("7x5 5x3 -> 7x3") == 3 and " 5x3 -> 5x3  Elemwise" in outside
    assert " 3 -> 3  SortOp" in inside and "?" not in outside + inside


def test_only_the_line_that_first_gives_float64_is_named():
    a, w, stats = T.fmatrix("a"), theano.shared(np.ones(2), "w"), ProfileStats(False)

    def step(row):
        lines.append(sys._getframe().f_lineno + 1)
        wide = row * w
        return T.tanh(wide) + row

    lines = []
    out = theano.map(step, a)[0]
    theano.function([a], out * a + a, profile=stats)
    (found,) = report(stats).partition("float32 graph\n")[2].splitlines()[1:]
    assert "w: float64" in found and f"line {lines[0]})" in found


def test_float64_from_integers_is_named_if_it_meets_float32():
    a, stats = T.fvector("a"), ProfileStats(False)
    scale, line = T.sqrt(T.cast(a.shape[0], "int64")), sys._getframe().f_lineno
    out = a / scale
    theano.function([a], out.mean(), profile=stats)
    found = report(stats).partition("float32 graph\n")[2].splitlines()[1:]
    assert [text.rpartition(" ")[2] for text in found] == [f"{line})", f"{line + 1})"]
