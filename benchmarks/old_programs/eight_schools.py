"""pymc3 3.9.3 samples the eight schools with NUTS: two parallel chains of the default length."""

import numpy as np
import pymc3 as pm

effect = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
error = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
with pm.Model():
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfCauchy("tau", 5)
    z = pm.Normal("z", 0, 1, shape=8)
    pm.Normal("seen", mu + tau * z, error, observed=effect)
    trace = pm.sample(chains=2, cores=2, random_seed=[1, 2], progressbar=False)
mean = trace["mu"].mean()
assert abs(mean - 4.4) < 0.6, mean
print(f"mu {mean:.2f}")
