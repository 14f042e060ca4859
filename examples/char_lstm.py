"""Train a character-level LSTM on a text file, and print some text that it makes up."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams

UNITS, BATCH, LENGTH = 128, 32, 50


class Model:
    """One LSTM layer between an embedding and a softmax."""

    def __init__(self, symbols: int, rng: np.random.Generator) -> None:
        shapes = [(symbols, 4 * UNITS), (UNITS, 4 * UNITS), (UNITS, symbols), (symbols,)]
        self.params = [theano.shared(rng.normal(0, 0.08, s).astype("float32")) for s in shapes]
        self.embedding, self.recurrent, self.readout, self.bias = self.params

    def step(self, characters: Any, h: Any, c: Any) -> list[Any]:
        """Return the next states, and the probabilities of the next characters."""
        z = self.embedding[characters] + h.dot(self.recurrent)
        keep, write, show, new = (z[:, k * UNITS : (k + 1) * UNITS] for k in range(4))
        c = T.nnet.sigmoid(keep + 1) * c + T.nnet.sigmoid(write) * T.tanh(new)
        h = T.nnet.sigmoid(show) * T.tanh(c)
        return [h, c, T.nnet.softmax(h.dot(self.readout) + self.bias)]

    def trainer(self) -> Any:
        """Return a function that takes a step of RMSprop on a matrix of texts, one per column."""
        texts = T.lmatrix("texts")
        zeros = T.zeros((texts.shape[1], UNITS), "float32")
        (_, _, p), _ = theano.scan(self.step, texts[:-1], [zeros, zeros, None])
        loss = T.nnet.categorical_crossentropy(
            p.reshape((-1, p.shape[2])), texts[1:].flatten()
        ).mean()
        updates = []
        for param, slope in zip(self.params, T.grad(loss, self.params)):
            power = theano.shared(np.zeros_like(param.get_value()))
            smoothed = power + (slope**2 - power) / 16
            change = slope / T.sqrt(smoothed + np.float32(1e-8))
            updates += [(power, smoothed), (param, param - np.float32(0.005) * change)]
        return theano.function([texts], loss, updates=updates)

    def sampler(self) -> Any:
        """Return a function that continues one character by so many others."""
        first, count, rng = T.lvector("first"), T.lscalar("count"), MRG_RandomStreams(1)

        def draw(character: Any, h: Any, c: Any) -> list[Any]:
            h, c, p = self.step(character, h, c)
            return [rng.multinomial(pvals=p, nstreams=1).argmax(1), h, c]

        zeros = T.zeros((first.shape[0], UNITS), "float32")
        (drawn, _, _), updates = theano.scan(draw, None, [first, zeros, zeros], n_steps=count)
        return theano.function([first, count], drawn[:, 0], updates=updates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parent.parent / "LICENSE.txt"
    parser.add_argument(
        "file", nargs="?", type=Path, default=default, help="by default, our licence"
    )
    parser.add_argument("--steps", type=int, default=300)
    args = parser.parse_args()
    try:
        text = args.file.read_text("utf-8")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {args.file}: {error}")
    if len(text) <= LENGTH:
        parser.error(f"{args.file} must have more than {LENGTH} characters")
    alphabet, codes = np.unique(list(text), return_inverse=True)
    rng = np.random.default_rng(0)
    model = Model(len(alphabet), rng)
    train = model.trainer()
    for _ in (bar := trange(args.steps, unit="step")):
        starts = rng.integers(len(codes) - LENGTH, size=BATCH)
        loss = train(codes[starts + np.arange(LENGTH + 1)[:, None]])
        bar.set_postfix(bits_per_character=f"{loss / np.log(2):.2f}", refresh=False)
    print(text[0] + "".join(alphabet[model.sampler()(codes[:1], 400)]))


if __name__ == "__main__":
    main()
