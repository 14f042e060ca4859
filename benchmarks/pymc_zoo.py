"""Fifteen PyMC models of the usual kinds, on seeded, made-up data. ``pymc_models.py`` runs them."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

MODELS = {}


def model(describe):
    """Enter a function that describes a model, given a random generator."""

    def build():
        with pm.Model() as built:
            describe(np.random.default_rng(0))
        return built

    MODELS[describe.__name__] = build
    return build


@model
def eight_schools(rng):
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    effects = mu + tau * pm.Normal("z", shape=8)
    errors, seen = [15, 10, 16, 11, 9, 11, 10, 18], [28, 8, -3, 7, -1, 1, 18, 12]
    pm.Normal("y", effects, np.array(errors, float), observed=np.array(seen, float))


@model
def varying_slopes(rng):
    group, x = rng.integers(85, size=919), rng.integers(2, size=919).astype(float)
    y = 1.3 + 0.3 * rng.normal(size=85)[group] - 0.6 * x + 0.7 * rng.normal(size=919)
    a = pm.Normal("mu_a", 0, 5) + pm.Exponential("sd_a", 1) * pm.Normal("a", shape=85)
    b = pm.Normal("mu_b", 0, 5) + pm.Exponential("sd_b", 1) * pm.Normal("b", shape=85)
    pm.Normal("y", a[group] + b[group] * x, pm.Exponential("sd", 1), observed=y)


@model
def robust_regression(rng):
    x = rng.normal(size=(300, 4))
    y = x @ rng.normal(size=4) + rng.standard_t(4, size=300)
    mean = pm.Normal("a", 0, 5) + pm.Data("x", x) @ pm.Normal("b", 0, 2, shape=4)
    pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=mean, sigma=pm.HalfNormal("sd", 2), observed=y)


@model
def horseshoe_logistic(rng):
    x = rng.normal(size=(2000, 25))
    y = rng.random(2000) < 1 / (1 + np.exp(-x[:, :3].sum(1)))
    scales = pm.HalfCauchy("tau", 0.1) * pm.HalfCauchy("local", 1, shape=25)
    logits = pm.Normal("a", 0, 2) + x @ (scales * pm.Normal("z", shape=25))
    pm.Bernoulli("y", logit_p=logits, observed=y)


@model
def negative_binomial(rng):
    x, group = rng.normal(size=(1500, 5)), rng.integers(30, size=1500)
    y = rng.negative_binomial(3, 3 / (3 + np.exp(1 + 0.3 * x[:, 0])))
    effects = pm.ZeroSumNormal("u", pm.HalfNormal("sd"), shape=30)
    rate = pt.exp(pm.Normal("a") + x @ pm.Normal("b", shape=5) + effects[group])
    pm.NegativeBinomial("y", mu=rate, alpha=pm.Exponential("alpha", 0.5), observed=y)


@model
def beta_binomial(rng):
    trials = rng.integers(10, 50, size=71)
    mean, weight = pm.Uniform("mean"), pm.Pareto("weight", 1.5, 1)
    rates = pm.Beta("rates", mean * weight, (1 - mean) * weight, shape=71)
    pm.Binomial("y", trials, rates, observed=rng.binomial(trials, 0.15))


@model
def softmax_regression(rng):
    x = rng.normal(size=(400, 6))
    logits = pm.Normal("a", shape=4) + x @ pm.Normal("w", shape=(6, 4))
    pm.Categorical("y", logit_p=logits, observed=rng.integers(4, size=400))


@model
def ordinal_regression(rng):
    x, ordered = rng.normal(size=(500, 3)), pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", np.arange(4) - 1.5, 2, transform=ordered, initval=np.arange(4) - 1.5)
    scores = x @ pm.Normal("b", shape=3)
    pm.OrderedLogistic("y", scores, cuts, compute_p=False, observed=rng.integers(5, size=500))


@model
def normal_mixture(rng):
    y = rng.normal(np.array([-3, 0, 4])[rng.integers(3, size=600)])
    ordered = pm.distributions.transforms.ordered
    means = pm.Normal("means", 0, 5, shape=3, transform=ordered, initval=[-1, 0, 1])
    scales = pm.HalfNormal("sd", 2, shape=3)
    pm.NormalMixture("y", pm.Dirichlet("w", np.ones(3)), means, scales, observed=y)


@model
def censored_survival(rng):
    x = rng.normal(size=(300, 3))
    scale = pt.exp(pm.Normal("a") + x @ pm.Normal("b", shape=3))
    times = pm.Weibull.dist(pm.Gamma("shape", 2, 1), scale)
    pm.Censored("y", times, None, 1.5, observed=np.minimum(rng.weibull(1.5, 300), 1.5))


@model
def gaussian_process(rng):
    x = np.sort(rng.uniform(0, 10, 60))[:, None]
    kernel = pm.HalfNormal("height", 2) ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("length", 2, 1))
    y = np.sin(x[:, 0]) + 0.2 * rng.normal(size=60)
    pm.gp.Marginal(cov_func=kernel).marginal_likelihood("y", x, y, pm.HalfNormal("noise"))


@model
def hilbert_space_process(rng):
    x = np.linspace(0, 10, 300)[:, None]
    kernel = pm.HalfNormal("height") ** 2 * pm.gp.cov.ExpQuad(1, pm.InverseGamma("length", 5, 5))
    f = pm.gp.HSGP(m=[30], c=1.5, cov_func=kernel).prior("f", x)
    pm.Poisson("y", pt.exp(pm.Normal("a") + f), observed=rng.poisson(np.exp(1 + np.sin(x[:, 0]))))


@model
def lkj_covariance(rng):
    y = rng.normal(size=(150, 4)) @ rng.normal(size=(4, 4))
    factor, _, _ = pm.LKJCholeskyCov("cov", n=4, eta=2, sd_dist=pm.Exponential.dist(1))
    pm.MvNormal("y", pm.Normal("mu", 0, 3, shape=4), chol=factor, observed=y)


@model
def stochastic_volatility(rng):
    start = pm.Normal.dist(0, 2)
    level = pm.GaussianRandomWalk("h", sigma=pm.Exponential("step", 10), init_dist=start, shape=500)
    pm.StudentT(
        "y", nu=pm.Exponential("nu", 0.1), lam=pt.exp(-2 * level), observed=rng.normal(size=500)
    )


@model
def garch_by_scan(rng):
    y = rng.normal(size=300)
    base, a, b = pm.HalfNormal("base"), pm.Beta("a", 2, 5), pm.Beta("b", 5, 2)
    errors = y - pm.Normal("mu")
    variances = pytensor.scan(
        lambda error, last, base, a, b: base + a * error**2 + b * last,
        sequences=[errors[:-1]],
        outputs_info=[pt.constant(1.0, dtype="float64")],
        non_sequences=[base, a, b],
        return_updates=False,
    )
    pm.Potential("y", pm.logp(pm.Normal.dist(0, pt.sqrt(variances)), errors[1:]))
