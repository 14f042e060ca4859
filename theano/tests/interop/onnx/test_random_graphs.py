"""Random graphs give the same values in onnxruntime, or are refused for a reason that holds."""

import os
import re
import warnings

import numpy as np
import pytest

from theano.tensor.sort import ArgSortOp
from theano.tests.interop.onnx.support import ExportError, Served
from theano.tests.random_graphs.graphs import compute
from theano.tests.random_graphs.trial import Trial

# The further ones found faults.
SEEDS = sorted({*range(int(os.environ.get("THEANO_TEST_ONNX_SEEDS", 150))), 637, 703, 759})
NOT_IN_ONNX = r"linalg\.|sparse\.|thin\(|Streams|fft\.|complex\("


@pytest.mark.parametrize("seed", SEEDS)
def test_exporting_keeps_results(seed, monkeypatch):
    # By default, the order of ties is open.
    monkeypatch.setattr(ArgSortOp, "function", staticmethod(lambda x, a, _: x.argsort(a, "stable")))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        trial = Trial(seed, generated=0)
        given = trial.graph.given()
        try:
            served = Served(list(given), trial.outputs)
        except ExportError:
            assert re.search(NOT_IN_ONNX, "".join(trial.graph.log))
            return
        wanted = compute(trial.outputs, trial.graph.values)
        for var, got, want in zip(trial.outputs, served(*given.values()), wanted, strict=True):
            trial._compare("a result", var, got, np.asarray(want))
