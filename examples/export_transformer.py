"""Train a small transformer to count, export it, and serve it with onnxruntime.

Needs the extra ``onnx`` and the package onnxruntime. An argument names the file to keep.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import theano
import theano.tensor as T
from theano.interop.onnx import export
from theano.tensor.nnet import attention, gelu, layer_norm

theano.config.floatX = "float32"
WORDS, LONGEST, WIDTH, HEADS, BLOCKS = 20, 16, 32, 4, 2
rng, parameters = np.random.default_rng(0), []


def weight(name, rows, columns):
    values = rng.standard_normal((rows, columns), "float32") / rows**0.5
    parameters.append(theano.shared(values, name))
    return parameters[-1]


def counting(sequences, length):
    return (rng.integers(WORDS, size=(sequences, 1)) + np.arange(length)) % WORDS


tokens = T.lmatrix("tokens")
batch, steps = tokens.shape
x = weight("words", WORDS, WIDTH)[tokens] + weight("places", LONGEST, WIDTH)[:steps]
for k in range(BLOCKS):
    mixed = layer_norm(x) @ weight(f"qkv{k}", WIDTH, 3 * WIDTH)
    heads = mixed.reshape((batch, steps, 3, HEADS, -1)).transpose(2, 0, 3, 1, 4)
    attended = attention(heads[0], heads[1], heads[2], causal=True).swapaxes(1, 2)
    x += attended.reshape(x.shape) @ weight(f"out{k}", WIDTH, WIDTH)
    hidden = gelu(layer_norm(x) @ weight(f"up{k}", WIDTH, 4 * WIDTH))
    x += hidden @ weight(f"down{k}", 4 * WIDTH, WIDTH)
scores = layer_norm(x) @ weight("scores", WIDTH, WORDS)

chances = T.nnet.softmax(scores[:, :-1].reshape((-1, WORDS)))
loss = T.nnet.categorical_crossentropy(chances, tokens[:, 1:].flatten()).mean()
descent = [(p, p - 0.2 * g) for p, g in zip(parameters, T.grad(loss, parameters))]
train, predict = theano.function([tokens], loss, updates=descent), theano.function([tokens], scores)
losses = [train(counting(8, LONGEST)) for _ in range(100)]
print(f"loss: {losses[0]:.3f} at first, {losses[-1]:.3f} after {len(losses)} steps")

with tempfile.TemporaryDirectory() as folder:
    path = sys.argv[1] if sys.argv[1:] else Path(folder, "transformer.onnx")
    export([tokens], {"scores": scores}, path)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

for shape in [(1, 5), (7, 12)]:
    given = counting(*shape)
    (served,) = session.run(["scores"], {"tokens": given})
    np.testing.assert_allclose(served, predict(given), atol=1e-4)
    print(f"{shape}: {given[0]} goes on with {served[0, -1].argmax()}", end=", ")
    print(f"and the scores differ by at most {abs(served - predict(given)).max():.1e}")
