"""MonitorMode."""

import numpy as np

import theano
import theano.tensor as T
from theano.compile.monitormode import MonitorMode, detect_nan


def test_callbacks_see_the_values_around_each_node():
    x, seen = T.dscalar(), []
    mode = MonitorMode(
        lambda i, node, fn: seen.append(fn.inputs[0][0]),
        lambda i, node, fn: seen.append(fn.outputs[0][0]),
        None,
    )
    assert theano.function([x], -T.sqr(x), mode=mode)(3) == -9
    assert seen == [3, 9, 9, -9]


def test_detect_nan(capsys):
    x = T.dscalar()
    f = theano.function([x], T.log(x), mode=MonitorMode(post_func=detect_nan))
    assert f(1) == 0 and not capsys.readouterr().out
    assert np.isnan(f(-1)) and "NaN detected" in capsys.readouterr().out
