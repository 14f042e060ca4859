"""Logistic regression on random data, as in the tutorial: 400 examples of 784 features."""

import numpy as np

import theano
import theano.tensor as T

EXAMPLES, FEATURES, STEPS = 400, 784, 10_000

rng = np.random.default_rng(0)
features, labels = rng.standard_normal((EXAMPLES, FEATURES)), rng.integers(2, size=EXAMPLES)

x, y = T.dmatrix("x"), T.lvector("y")
w, b = theano.shared(rng.standard_normal(FEATURES), "w"), theano.shared(0.0, "b")

# Written naively on purpose: the optimizer finds the stable sigmoid and softplus.
probability = 1 / (1 + T.exp(-T.dot(x, w) - b))
cross_entropy = -y * T.log(probability) - (1 - y) * T.log(1 - probability)
cost = cross_entropy.mean() + 0.01 * (w**2).sum()
gw, gb = T.grad(cost, [w, b])

train = theano.function([x, y], cost, updates=[(w, w - 0.1 * gw), (b, b - 0.1 * gb)])
predict = theano.function([x], probability > 0.5)

costs = [train(features, labels) for _ in range(STEPS)]
in_c = sum(map(theano.gof.cc.runs_in_c, train.fn.thunks))
print(f"cost: {costs[0]:.3f} at first, {costs[-1]:.3f} after {STEPS:,} steps")
print(f"training accuracy: {np.mean(predict(features) == labels):.1%}")
print(f"nodes that run in C: {in_c} of {len(train.fn.thunks)}")
