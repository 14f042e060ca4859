"""Trains one network on several ranks, each of which takes its share of every batch.

Run it as ``mpiexec -n 4 python examples/data_parallel.py``, or without ``mpiexec`` as one rank.
The costs that it prints are the same either way. With ``--checkpoint FILE`` it saves its
parameters every hundred steps.
"""

import argparse

import numpy as np

import theano
import theano.tensor as T
from theano import distributed
from theano.misc import pkl_utils

FEATURES, HIDDEN, CLASSES = 32, 64, 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch", type=int, default=250)
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--checkpoint", metavar="FILE")
options = parser.parse_args()

# Every rank draws the same data and the same first weights.
rng = np.random.default_rng(0)
centres = rng.standard_normal((CLASSES, FEATURES))
shapes = [(FEATURES, HIDDEN), (HIDDEN,), (HIDDEN, CLASSES), (CLASSES,)]
parameters = w1, b1, w2, b2 = [theano.shared(rng.normal(0, 0.1, shape)) for shape in shapes]

x, y = T.dmatrix("x"), T.lvector("y")
probabilities = T.nnet.softmax(T.dot(T.tanh(T.dot(x, w1) + b1), w2) + b2)
cost = T.nnet.categorical_crossentropy(probabilities, y).mean()

# The one line that differs from a script for one process. The cost travels with the gradients.
cost, *gradients = distributed.average_gradients([cost, *T.grad(cost, parameters)], x.shape[0])

updates = [(p, p - 0.1 * g) for p, g in zip(parameters, gradients)]
train = theano.function([x, y], cost, updates=updates)

for step in range(options.steps + 1):
    labels = rng.integers(CLASSES, size=options.batch)
    features = centres[labels] + 2 * rng.standard_normal((options.batch, FEATURES))
    value = train(distributed.shard(features), distributed.shard(labels))
    if step % 100 == 0 and distributed.rank() == 0:
        print(f"step {step}: cost {value:.6f}", flush=True)
        if options.checkpoint:
            pkl_utils.dump({"step": step, "parameters": parameters}, options.checkpoint)
