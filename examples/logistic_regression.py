"""Logistic regression on random data, with the loss written as a textbook has it."""

import numpy as np

import theano
import theano.tensor as T

EXAMPLES, FEATURES, STEPS = 400, 784, 10_000
RATE, DECAY = 0.1, 0.01

rng = np.random.default_rng(0)
features, labels = rng.standard_normal((EXAMPLES, FEATURES)), rng.integers(2, size=EXAMPLES)

rows, is_positive = T.dmatrix("rows"), T.lvector("is_positive")
weights, bias = theano.shared(rng.standard_normal(FEATURES), "weights"), theano.shared(0.0, "bias")
score = rows @ weights + bias

# This overflows as it stands. The optimizer finds the stable form, in the gradient too.
chance = T.exp(score) / (1 + T.exp(score))
likelihood = T.switch(is_positive, chance, 1 - chance)
objective = DECAY * weights.dot(weights) - T.log(likelihood).mean()

descent = {p: p - RATE * T.grad(objective, p) for p in (weights, bias)}
train = theano.function([rows, is_positive], objective, updates=descent)
predict = theano.function([rows], score > 0)

costs = [train(features, labels) for _ in range(STEPS)]
in_c = sum(map(theano.gof.cc.runs_in_c, train.fn.thunks))
print(f"cost: {costs[0]:.3f} at first, {costs[-1]:.3f} after {STEPS:,} steps")
print(f"training accuracy: {np.mean(predict(features) == labels):.1%}")
print(f"nodes that run in C: {in_c} of {len(train.fn.thunks)}")
