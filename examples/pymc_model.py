"""Samples a hierarchical PyMC model, compiled by Theano. It needs the package ``pymc``."""

import numpy as np
import pymc as pm

from theano.interop.pytensor import fallbacks, mode

rng = np.random.default_rng(0)
group, x = rng.integers(20, size=500), rng.normal(size=500)
y = rng.normal(size=20)[group] + 2 * x + 0.5 * rng.normal(size=500)

with pm.Model() as model:
    levels = pm.Normal("levels", 0, pm.HalfNormal("spread"), shape=20)
    mean = levels[group] + pm.Normal("slope", 0, 5) * x
    pm.Normal("y", mean, pm.HalfNormal("noise"), observed=y)

if __name__ == "__main__":
    trace = pm.sample(
        500, tune=500, chains=2, random_seed=0, model=model, compile_kwargs={"mode": mode}
    )
    slope = float(trace.posterior["slope"].mean())
    print(f"slope {slope:.2f}; ops in Python: {fallbacks(model.compile_dlogp(mode=mode))}")
    assert abs(slope - 2) < 0.1
