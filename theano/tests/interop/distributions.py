"""Compares the densities and gradients of PyMC's distributions with PyTensor's Python mode.

Run it as a module, with the names of some cases or for all. It lists the ops that fall back.
"""

import sys

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

from theano.interop.pytensor import fallbacks, mode

REFERENCE = Mode("py", "fast_run").excluding("fusion", "inplace")
transforms, rng = pm.distributions.transforms, np.random.default_rng(0)
UNIT, COUNTS, GRID = rng.uniform(0.1, 0.9, 6), np.array([1, 2, 0, 3, 1, 2]), np.linspace(0, 3, 6)
ROWS, RING = rng.normal(size=(5, 3)), np.roll(np.eye(6, dtype=int), 1, 0)


def real(name="r", **options):
    return pm.Normal(name, **options)


def positive(name="p", **options):
    return pm.LogNormal(name, 0.5, 0.5, **options)


def unit(name="u", **options):
    return pm.Beta(name, 2, 2, **options)


def simplex(**options):
    return pm.Dirichlet("w", np.ones(3), **options)


def factor():
    return pm.LKJCholeskyCov("c", n=3, eta=2, sd_dist=pm.HalfNormal.dist(shape=3))[0]


def covariance():
    return (lower := factor()) @ lower.T


def kernel(kind=pm.gp.cov.ExpQuad):
    return positive("height") * kind(1, ls=positive("length"))


def parameters(kinds):
    makers = {"r": real, "p": positive, "u": unit, "n": lambda name: 5}
    return [makers[kind](f"{kind}{k}") for k, kind in enumerate(kinds)]


#: Each distribution with the kinds of its parameters: real, positive, in the unit range, a count.
CONTINUOUS = """Normal:rp HalfNormal:p Beta:pp Kumaraswamy:pp Exponential:p Laplace:rp LogNormal:rp
    StudentT:pr Cauchy:rp HalfCauchy:p Gamma:pp InverseGamma:pp Weibull:pp HalfStudentT:pp Wald:pp
    ChiSquared:p VonMises:rp SkewNormal:rp Gumbel:rp Logistic:rp LogitNormal:rp
    Rice:pp Moyal:rp AsymmetricLaplace:prp SkewStudentT:pp"""
DISCRETE = """Binomial:nu BetaBinomial:npp Poisson:p NegativeBinomial:pp DiscreteWeibull:up
    ZeroInflatedPoisson:up ZeroInflatedBinomial:unu ZeroInflatedNegativeBinomial:upp
    HurdlePoisson:up HurdleNegativeBinomial:upp"""
BOUNDED = "Normal:rp Gamma:pp StudentT:pr Weibull:pp Beta:pp LogNormal:rp Logistic:rp"
CASES = {}


def enter(text, label, describe):
    for name, kinds in (entry.split(":") for entry in text.split()):
        CASES[label + name] = lambda name=name, kinds=kinds: describe(
            getattr(pm, name), parameters(kinds)
        )


enter(CONTINUOUS, "", lambda kind, p: [kind("free", *p), kind("y", *p, observed=UNIT)])
enter(DISCRETE, "", lambda kind, p: kind("y", *p, observed=COUNTS))
clipped = UNIT.clip(0.3, 0.7)
enter(BOUNDED, "censored ", lambda d, p: pm.Censored("y", d.dist(*p), 0.3, 0.7, observed=clipped))
enter(BOUNDED, "truncated ", lambda d, p: pm.Truncated("y", d.dist(*p), 0.05, 0.95, observed=UNIT))
start, column = pm.Normal.dist(), GRID[:, None]
CASES |= {
    "Uniform": lambda: pm.Uniform("y", -positive(), 1 + positive("q"), shape=2),
    "Triangular": lambda: pm.Triangular("y", 0, 1, unit(), observed=UNIT),
    "ExGaussian": lambda: pm.ExGaussian("y", *parameters("rp"), nu=positive(), observed=UNIT),
    "Pareto": lambda: pm.Pareto("y", positive(), unit(), observed=1 + UNIT),
    "Interpolated": lambda: pm.Interpolated("y", GRID, UNIT),
    "TruncatedNormal": lambda: pm.TruncatedNormal("y", real(), positive(), lower=0, shape=2),
    "HurdleGamma": lambda: pm.HurdleGamma("y", *parameters("upp"), observed=COUNTS * UNIT),
    "Bernoulli": lambda: pm.Bernoulli("y", pm.math.invprobit(real()), observed=COUNTS > 1),
    "Geometric": lambda: pm.Geometric("y", unit(), observed=COUNTS + 1),
    "truncated Poisson": lambda: pm.Truncated("y", pm.Poisson.dist(positive()), 1, observed=[1, 4]),
    "Categorical": lambda: pm.Categorical("y", simplex(shape=(6, 3)), observed=COUNTS % 3),
    "OrderedProbit": lambda: pm.OrderedProbit("y", real(), [-1, 0, 1.0], observed=COUNTS),
    "Multinomial": lambda: pm.Multinomial("y", 3, simplex(), observed=[[1, 2, 0], [3, 0, 0]]),
    "DirichletMultinomial": lambda: pm.DirichletMultinomial(
        "y", 3, positive(shape=3), observed=[[1, 2, 0], [3, 0, 0]]
    ),
    "StickBreakingWeights": lambda: pm.StickBreakingWeights("y", positive(), 4),
    "ZeroSumNormal": lambda: pm.ZeroSumNormal("y", positive(), shape=(3, 4), n_zerosum_axes=2),
    "LKJCholeskyCov": lambda: pm.MvNormal("y", real(shape=3), chol=factor(), observed=ROWS),
    "LKJCorr": lambda: pm.LKJCorr("y", n=3, eta=2),
    "MvNormal by precision": lambda: pm.MvNormal("y", 0, tau=covariance(), observed=ROWS),
    "MvNormal in stacks": lambda: pm.MvNormal(
        "y", 0, positive(shape=(5, 1, 1)) * np.eye(3) + 1, observed=ROWS
    ),
    "MvStudentT": lambda: pm.MvStudentT("y", positive(), mu=0, scale=covariance(), observed=ROWS),
    "MatrixNormal": lambda: pm.MatrixNormal(
        "y", real(shape=(5, 3)), np.eye(5), colchol=factor(), observed=ROWS
    ),
    "KroneckerNormal": lambda: pm.KroneckerNormal(
        "y", np.zeros(6), [covariance(), np.diag([1.0, 2])], sigma=positive(), observed=UNIT
    ),
    "CAR": lambda: pm.CAR("y", np.zeros(6), RING + RING.T, unit(), positive()),
    "ICAR": lambda: pm.ICAR("y", RING + RING.T, positive()),
    "Mixture": lambda: pm.Mixture(
        "y", simplex(), pm.Poisson.dist(positive(shape=3)), observed=COUNTS
    ),
    "mixture of MvNormal": lambda: pm.Mixture(
        "y", simplex(), pm.MvNormal.dist(real(shape=(3, 3)), covariance()), observed=ROWS
    ),
    "AR": lambda: pm.AR("y", real(shape=3), positive(), init_dist=start, constant=True, shape=8),
    "GARCH11": lambda: pm.GARCH11("y", *parameters("puu"), 1.0, observed=UNIT),
    "EulerMaruyama": lambda: pm.EulerMaruyama(
        "y", 0.1, lambda x, a, b: (-a * x, b), parameters("rp"), init_dist=start, shape=6
    ),
    "MvGaussianRandomWalk": lambda: pm.MvGaussianRandomWalk(
        "y", np.zeros(3), chol=factor(), init_dist=pm.MvNormal.dist(0, np.eye(3)), steps=4
    ),
    "latent process": lambda: pm.gp.Latent(cov_func=kernel(pm.gp.cov.Matern32)).prior("f", column),
    "Student's process": lambda: pm.gp.TP(scale_func=kernel(), nu=4).prior("f", column, False),
    "sparse process": lambda: pm.gp.MarginalApprox(cov_func=kernel()).marginal_likelihood(
        "y", column, column[::2] + 0.1, UNIT, positive()
    ),
    "periodic process": lambda: pm.gp.HSGPPeriodic(
        4, cov_func=pm.gp.cov.Periodic(1, 2, positive())
    ).prior("f", column),
    "missing values": lambda: pm.Normal(
        "y", real(), positive(), observed=np.where(COUNTS, UNIT, np.nan)
    ),
    "transforms": lambda: [
        real("a", shape=3, transform=transforms.ordered, initval=[-1, 0, 1]),
        pm.Gamma("b", 2, 1, default_transform=transforms.log_exp_m1),
        pm.VonMises("c", 0, 1),
    ],
    "CustomDist": lambda: pm.CustomDist(
        "y", real(), dist=lambda mu, size: pt.exp(pm.Normal.dist(mu, size=size)), observed=UNIT
    ),
    "hidden Markov model": lambda: pm.Potential(
        "y",
        pt.logsumexp(
            pytensor.scan(
                lambda seen, last, moves: seen + pt.logsumexp(last[:, None] + moves, 0),
                [pm.logp(pm.Normal.dist(real(shape=3)), UNIT[:, None])],
                [pt.zeros(3)],
                [pt.log(simplex(shape=(3, 3)))],
                return_updates=False,
            )[-1]
        ),
    ),
    "adstock": lambda: real(
        "y", mu=pt.signal.convolve1d(UNIT, unit() ** np.arange(3))[:6], observed=GRID
    ),
}


@pytensor.config.change_flags(mode=REFERENCE, cxx="")
def compared(name):
    """Check a case at points near the initial one and far from it, and return its fallbacks."""
    with pm.Model() as model:
        CASES[name]()
    point = model.initial_point(0)
    ours, theirs = (
        model.logp_dlogp_function(ravel_inputs=True, initial_point=point, mode=each)
        for each in (mode, REFERENCE)
    )
    middle = np.concatenate([value.ravel() for value in point.values()])
    # Far out, the series in the slopes of these take Python minutes.
    has_series = name.partition(" ")[2] in ("Gamma", "StudentT", "Beta")
    for spread in (0, 0.5) if has_series else (0, 0.5, 3, 30):
        x = middle + spread * np.random.default_rng(1).normal(size=middle.size)
        with np.errstate(all="ignore"):
            results, expected = ours._pytensor_function(x), theirs._pytensor_function(x)
        if spread <= 3:
            for result, wanted in zip(results, expected):
                atol = 1e-7 * np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
                np.testing.assert_allclose(result, wanted, 0, atol, err_msg=f"spread {spread}")
        elif all(np.isfinite(each).all() for each in expected):
            # Far out, rounding decides the values; but a sampler must not lose its way there.
            assert all(np.isfinite(each).all() for each in results), f"spread {spread}: {results}"
    return fallbacks(ours)


if __name__ == "__main__":
    failures = 0
    for name in sys.argv[1:] or CASES:
        try:
            if found := compared(name):
                print(f"{name}: {found} in Python", flush=True)
        except Exception as error:
            failures += 1
            print(f"{name}: FAILED: {error!r:.600}", flush=True)
    sys.exit(f"{failures} cases failed" if failures else None)
