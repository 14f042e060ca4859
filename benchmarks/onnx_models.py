"""Models of Lasagne and Keras in onnxruntime, beside their own predictions, at two batch sizes.

``make onnx-models`` installs both libraries and runs this. Each model is trained for a few steps on
noise, so that its weights and running averages are not the initial ones.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import theano
import theano.tensor as T
from theano.interop.onnx import export

rng = np.random.RandomState(0)
#: The input, the output, what to export them with, the model's own prediction, and a batch maker.
Model = tuple[Any, Any, dict[Any, Any], Callable[..., Any], Callable[[int], np.ndarray]]


def lasagne_cnn() -> Model:
    """Convolutions, both poolings, local response normalisation and dropout."""
    import lasagne
    from lasagne import layers

    def batch(n: int) -> np.ndarray:
        return rng.randn(n, 3, 28, 28).astype(theano.config.floatX)

    x, labels = T.tensor4("images"), T.lvector()
    net = layers.Conv2DLayer(layers.InputLayer((None, 3, 28, 28), x), 16, 5, pad="same")
    net = layers.LocalResponseNormalization2DLayer(layers.MaxPool2DLayer(net, 2))
    net = layers.Pool2DLayer(layers.Conv2DLayer(net, 32, 3, stride=2), 2, mode="average_exc_pad")
    net = layers.DenseLayer(
        layers.dropout(layers.DenseLayer(net, 64)), 10, nonlinearity=T.nnet.softmax
    )
    loss = T.nnet.categorical_crossentropy(layers.get_output(net), labels).mean()
    updates = lasagne.updates.adam(loss, layers.get_all_params(net, trainable=True))
    train = theano.function([x, labels], loss, updates=updates)
    for _ in range(5):
        train(batch(8), rng.randint(10, size=8))
    out = layers.get_output(net, deterministic=True)
    return x, out, {}, theano.function([x], out), batch


def keras_lstm() -> Model:
    """A masked embedding, an LSTM in both directions and another, batch norm and dropout."""
    os.environ["KERAS_BACKEND"] = "theano"
    import keras
    from keras import layers

    def batch(n: int) -> np.ndarray:
        return rng.randint(20, size=(n, 6 + n)).astype("float32")

    model = keras.Sequential()
    model.add(layers.Embedding(20, 16, mask_zero=True))
    model.add(layers.Bidirectional(layers.LSTM(24, return_sequences=True)))
    model.add(layers.LSTM(24))
    model.add(layers.Dropout(0.2))
    model.add(layers.BatchNormalization())
    model.add(layers.Dense(5, activation="softmax"))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(batch(16), rng.randint(5, size=16), batch_size=4, verbose=0)
    givens = {keras.backend.learning_phase(): np.uint8(0)}
    return model.input, model.output, givens, model.predict, batch


def main() -> None:
    """Print the largest difference for each model and batch size, and fail if it is large."""
    for build in (lasagne_cnn, keras_lstm):
        x, out, givens, predict, batch = build()
        with tempfile.TemporaryDirectory() as folder:
            names = export([x], out, path := Path(folder, "model.onnx"), givens=givens)
            session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        for size in (1, 7):
            data = batch(size)
            (served,), ours = session.run(None, {names.inputs[0]: data}), predict(data)
            error = abs(served - ours).max()
            print(f"{build.__name__}, {ours.dtype}, batch of {size}: differs by {error:.1e}")
            if served.shape != ours.shape or not error < 100 * np.finfo(ours.dtype).eps:
                sys.exit("the outputs differ")


if __name__ == "__main__":
    main()
