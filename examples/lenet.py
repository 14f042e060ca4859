"""Train a LeNet on the handwritten digits that come with scikit-learn, and draw what it learned.

The data are 1,797 images of 8 by 8 pixels: E. Alpaydin and C. Kaynak's "Optical Recognition of
Handwritten Digits", from the UCI Machine Learning Repository. They are enlarged to 24 by 24.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import theano
import theano.tensor as T
from theano.tensor.nnet.abstract_conv import bilinear_upsampling
from theano.tensor.signal.pool import pool_2d

BATCH, RATE, MOMENTUM = 32, np.float32(0.02), np.float32(0.9)


def layer(rng: np.random.Generator, outputs: int, *inputs: int) -> list[Any]:
    """Return the weights and the biases of a layer."""
    weights = rng.standard_normal((outputs, *inputs)) / np.sqrt(np.prod(inputs))
    return [theano.shared(weights.astype("float32")), theano.shared(np.zeros(outputs, "float32"))]


def build(rng: np.random.Generator) -> tuple[Any, Any, Any]:
    """Return a training step, a function for the loss and the accuracy, and the first filters."""
    x, y = T.ftensor4("images"), T.lvector("labels")
    layers = [
        layer(rng, 16, 1, 5, 5),
        layer(rng, 32, 16, 5, 5),
        layer(rng, 128, 288),
        layer(rng, 10, 128),
    ]
    h = x
    for w, b in layers[:2]:
        h = T.nnet.relu(pool_2d(T.nnet.conv2d(h, w), (2, 2), True) + b.dimshuffle(0, "x", "x"))
    (w, b), (v, c) = layers[2:]
    probabilities = T.nnet.softmax(T.nnet.relu(h.flatten(2).dot(w.T) + b).dot(v.T) + c)
    loss = T.nnet.categorical_crossentropy(probabilities, y).mean()
    params, updates = [p for pair in layers for p in pair], []
    for p, gradient in zip(params, T.grad(loss, params)):
        velocity = theano.shared(np.zeros_like(p.get_value()))
        step = MOMENTUM * velocity - RATE * gradient
        updates += [(velocity, step), (p, p + step)]
    score = theano.function([x, y], [loss, T.eq(probabilities.argmax(axis=1), y).mean()])
    return theano.function([x, y], loss, updates=updates), score, params[0]


def draw(losses: np.ndarray, filters: np.ndarray, title: str, path: Path) -> None:
    """Save the learning curves beside the filters."""
    figure = Figure((10, 4.2), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(3, 2))
    curves = left.subplots()
    curves.semilogy(np.arange(1, len(losses) + 1), losses, ".-", label=["training", "test"])
    curves.set(xlabel="epoch", ylabel="cross-entropy")
    curves.xaxis.get_major_locator().set_params(integer=True)
    curves.legend()
    left.suptitle(title)
    right.suptitle("First filters: red is positive, blue negative")
    limit = abs(filters).max()
    for cell, weights in zip(right.subplots(4, 4).flat, filters[:, 0]):
        cell.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit)
        cell.set(xticks=[], yticks=[])
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--picture", type=Path, default=Path("lenet.png"))
    args = parser.parse_args()
    if args.epochs < 1 or not args.picture.parent.is_dir():
        parser.error("--epochs must be at least 1, and the folder of --picture must exist")
    images, labels = load_digits(return_X_y=True)
    images = bilinear_upsampling((images / 16).astype("float32").reshape(-1, 1, 8, 8), 3).eval()
    images, test_images, labels, test_labels = train_test_split(images, labels, random_state=0)
    rng, start = np.random.default_rng(0), time.perf_counter()
    train, score, filters = build(rng)
    compiled, losses = time.perf_counter(), []
    for _ in (bar := trange(args.epochs, unit="epoch")):
        batches = np.array_split(rng.permutation(len(images)), len(images) // BATCH)
        loss = np.mean([train(images[batch], labels[batch]) for batch in batches])
        test_loss, accuracy = score(test_images, test_labels)
        losses.append((loss, test_loss))
        bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
    seconds = time.perf_counter() - compiled
    draw(np.array(losses), filters.get_value(), f"Test accuracy: {accuracy:.1%}", args.picture)
    print(f"test accuracy:  {accuracy:.1%}")
    print(f"compile time:   {compiled - start:.2f} s")
    print(f"training speed: {args.epochs * len(images) / seconds:,.0f} examples per second")
    print(f"picture:        {args.picture}")


if __name__ == "__main__":
    main()
