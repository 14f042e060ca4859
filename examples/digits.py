"""Train a perceptron on the handwritten digits that come with scikit-learn.

The data are 1,797 images of 8 by 8 pixels: E. Alpaydin and C. Kaynak's "Optical Recognition of
Handwritten Digits", from the UCI Machine Learning Repository.
"""

from __future__ import annotations

import argparse
import time
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import theano
import theano.tensor as T

HIDDEN, BATCH, RATE = 128, 32, np.float32(0.2)


def layer(rng: np.random.Generator, inputs: int, outputs: int) -> list[Any]:
    """Return the weights and the biases of a dense layer."""
    weights = rng.standard_normal((inputs, outputs)) / np.sqrt(inputs)
    return [theano.shared(weights.astype("float32")), theano.shared(np.zeros(outputs, "float32"))]


def build(rng: np.random.Generator) -> tuple[Any, Any]:
    """Return the functions that take a training step and that classify."""
    x, y = T.fmatrix("images"), T.lvector("labels")
    w, b, v, c = params = [*layer(rng, 64, HIDDEN), *layer(rng, HIDDEN, 10)]
    probabilities = T.nnet.softmax(T.tanh(x.dot(w) + b).dot(v) + c)
    loss = T.nnet.categorical_crossentropy(probabilities, y).mean()
    updates = [(p, p - RATE * g) for p, g in zip(params, T.grad(loss, params))]
    train = theano.function([x, y], loss, updates=updates)
    return train, theano.function([x], probabilities.argmax(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=200)
    epochs = parser.parse_args().epochs
    if epochs < 1:
        parser.error("--epochs must be at least 1")
    images, labels = load_digits(return_X_y=True)
    images, test_images, labels, test_labels = train_test_split(
        (images / 16).astype("float32"), labels, test_size=0.25, random_state=0
    )
    rng, start = np.random.default_rng(0), time.perf_counter()
    train, classify = build(rng)
    compiled = time.perf_counter()
    for _ in (bar := trange(epochs, unit="epoch")):
        batches = np.array_split(rng.permutation(len(images)), len(images) // BATCH)
        loss = np.mean([train(images[batch], labels[batch]) for batch in batches])
        bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
    seconds = time.perf_counter() - compiled
    in_c = sum(map(theano.gof.cc.runs_in_c, train.fn.thunks))
    print(f"test accuracy:  {np.mean(classify(test_images) == test_labels):.1%}")
    print(f"compile time:   {compiled - start:.2f} s")
    print(f"training speed: {epochs * len(images) / seconds:,.0f} examples per second")
    print(f"nodes in C:     {in_c} of {len(train.fn.thunks)}")


if __name__ == "__main__":
    main()
