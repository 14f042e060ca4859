"""Train a perceptron on gradients that are clipped example by example, with `theano.vmap`.

No single example can then move the weights far, which is the first half of private training. The
data are scikit-learn's digits: E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten
Digits", from the UCI Machine Learning Repository.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import theano
import theano.tensor as T

HIDDEN, BATCH, EPOCHS, RATE, LARGEST_NORM = 64, 32, 20, 1.0, 1.0
rng = np.random.default_rng(0)
w, v = (theano.shared(rng.normal(0, 0.1, shape)) for shape in [(64, HIDDEN), (HIDDEN, 10)])


def scores(image: Any) -> Any:
    """Return the score of each class, for one image."""
    return T.tanh(image.dot(w)).dot(v)


def clipped(image: Any, label: Any) -> tuple[Any, list[Any]]:
    """Return the loss of one example, and its gradients, scaled down to `LARGEST_NORM`."""
    loss, gradients = theano.value_and_grad(-T.nnet.logsoftmax(scores(image), 0)[label], [w, v])
    norm = T.sqrt(sum((g**2).sum() for g in gradients))
    return loss, [g / T.maximum(norm / LARGEST_NORM, 1) for g in gradients]


def main() -> None:
    images, labels = T.dmatrix("images"), T.lvector("labels")
    losses, gradients = theano.vmap(clipped)(images, labels)
    updates = [(p, p - RATE * g.mean(0)) for p, g in zip([w, v], gradients)]
    train = theano.function([images, labels], losses.mean(), updates=updates)
    classify = theano.function([images], theano.vmap(scores)(images).argmax(1))

    pixels, digits = load_digits(return_X_y=True)
    x, test_x, y, test_y = train_test_split(pixels / 16, digits, random_state=0)
    for _ in range(EPOCHS):
        for rows in np.array_split(rng.permutation(len(x)), len(x) // BATCH):
            train(x[rows], y[rows])
    accuracy = (classify(test_x) == test_y).mean()
    print(f"{accuracy:.1%} of {len(test_y)} held-out digits are classified correctly")
    if accuracy < 0.9:
        raise SystemExit("training failed")


if __name__ == "__main__":
    main()
