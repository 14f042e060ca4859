"""PyMC on our back end. ``distributions.py`` is the longer check."""

import numpy as np
import pytest

import theano

pm = pytest.importorskip("pymc")

from theano.interop.pytensor import compile_for_nutpie, fallbacks, mode  # noqa: E402
from theano.tests.interop import distributions  # noqa: E402
from theano.tests.support import needs_fork  # noqa: E402

DATA = np.array([0.5, 1.5, 2.5, 3.5])


@pytest.fixture
def model():
    """The posterior of each mean is normal, around 0.5 * DATA, with the variance 0.5."""
    with pm.Model(coords={"place": list("abcd")}) as built:
        mean = pm.Normal("mean", dims="place")
        pm.Deterministic("total", mean.sum() + pm.HalfNormal("scale"))
        pm.Normal("y", mean, observed=pm.Data("data", DATA))
    return built


def check_posterior(trace, data=DATA):
    means = trace.posterior["mean"]
    np.testing.assert_allclose(means.mean(["chain", "draw"]), data / 2, atol=0.2)
    np.testing.assert_allclose(means.var(["chain", "draw"]), 0.5, atol=0.2)
    np.testing.assert_allclose(
        trace.posterior["total"], means.sum("place") + trace.posterior["scale"]
    )


@pytest.mark.parametrize("name", ["LKJCholeskyCov", "GARCH11", "Categorical"])
def test_densities(name):
    with theano.change_flags(cxx=""):
        assert distributions.compared(name) == {}


def test_parameters_out_of_range_give_minus_infinity_or_their_error():
    scale = pm.pytensorf.pt.dscalar()
    logp = pm.logp(pm.Normal.dist(0, scale), 0)
    assert pm.compile([scale], logp, mode=mode)(-1) == -np.inf
    with pytest.raises(pm.logprob.utils.ParameterValueError, match="sigma > 0"):
        logp.eval({scale: -1}, mode=mode)


@needs_fork
def test_chains_in_other_processes_give_the_same_draws(model):
    options = dict(draws=300, tune=200, chains=2, cores=2, random_seed=0, model=model)
    options.update(progressbar=False, compute_convergence_checks=False)
    forked, spawned = (
        pm.sample(**options, mp_ctx=how, compile_kwargs={"mode": mode}) for how in ("fork", "spawn")
    )
    check_posterior(forked)
    np.testing.assert_array_equal(forked.posterior["mean"], spawned.posterior["mean"])


def test_forward_sampling_falls_back_for_its_draws_alone(model):
    ours, theirs = (
        pm.draw(model["total"], 3, random_seed=0, mode=each) for each in (mode, "FAST_COMPILE")
    )
    np.testing.assert_allclose(ours, theirs)
    found = fallbacks(pm.compile([], model["total"], mode=mode))
    assert found and all("_rv" in name for name in found)


def test_nutpie(model):
    nutpie = pytest.importorskip("nutpie")
    compiled, options = compile_for_nutpie(model), dict(chains=2, seed=0, progress_bar=False)
    check_posterior(nutpie.sample(compiled, **options))
    pm.set_data({"data": -DATA}, model=model)
    check_posterior(nutpie.sample(compiled, **options), -DATA)
    with pytest.raises(ValueError, match="no unobserved variables named"):
        compile_for_nutpie(model, ["y"])
