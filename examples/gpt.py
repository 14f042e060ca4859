"""Train a small GPT-2 on the characters of a text file, and print some text that it makes up."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

import theano
import theano.tensor as T

WIDTH, HEADS, LAYERS, BATCH, LENGTH = 64, 4, 2, 16, 48


class GPT:
    """GPT-2. The weights have the names and layouts of the published ones, which also fit."""

    def __init__(self, weights: Mapping[str, Any], heads: int, recompute: bool = False) -> None:
        self.weights = {name: theano.shared(value, name) for name, value in weights.items()}
        self.heads, self.layers = heads, sum(name.endswith("ln_1.bias") for name in weights)
        self.recompute = recompute

    def norm(self, x: Any, name: str) -> Any:
        return T.nnet.layer_norm(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def dense(self, x: Any, name: str) -> Any:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def block(self, x: Any, name: str) -> Any:
        """Return the next layer's input, by (text, position, feature)."""
        mixed = self.dense(self.norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
        by_head = (x.shape[0], x.shape[1], self.heads, -1)
        q, k, v = (part.reshape(by_head).swapaxes(1, 2) for part in T.split(mixed, 3, axis=-1))
        seen = T.nnet.attention(q, k, v, causal=True).swapaxes(1, 2).reshape(x.shape)
        x = x + self.dense(seen, f"{name}.attn.c_proj")
        hidden = self.dense(self.norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
        return x + self.dense(T.nnet.gelu(hidden, "tanh"), f"{name}.mlp.c_proj")

    def logits(self, tokens: Any) -> Any:
        """Return the scores of the token that follows each of a matrix, a text in each row."""
        table = self.weights["wte.weight"]
        x = table[tokens] + self.weights["wpe.weight"][: tokens.shape[1]]
        block = theano.recompute(self.block) if self.recompute else self.block
        for layer in range(self.layers):
            x = block(x, f"h.{layer}")
        return T.einsum("btf,vf->btv", self.norm(x, "ln_f"), table)

    def trainer(self, rate: float) -> Any:
        """Return a function that takes a step of Adam on a matrix of texts."""
        texts, steps = T.lmatrix("texts"), theano.shared(np.float32(1))
        loss = T.nnet.cross_entropy(self.logits(texts[:, :-1]), texts[:, 1:]).mean()
        size = rate * np.sqrt(1 - 0.99**steps) / (1 - 0.9**steps)
        params, updates = list(self.weights.values()), [(steps, steps + 1)]
        for param, slope in zip(params, T.grad(loss, params)):
            mean, power = (theano.shared(np.zeros_like(param.get_value())) for _ in range(2))
            m, p = 0.9 * mean + 0.1 * slope, 0.99 * power + 0.01 * slope**2
            updates += [(mean, m), (power, p), (param, param - size * m / (np.sqrt(p) + 1e-8))]
        return theano.function([texts], loss, updates=updates)

    def predictor(self) -> Any:
        """Return a function that gives the probabilities of the token after a vector of them."""
        tokens = T.lvector("tokens")
        return theano.function([tokens], T.nnet.softmax(self.logits(tokens[None])[0, -1], axis=0))


def initial_weights(symbols: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return GPT-2's weights before training."""
    shapes = {"wte": (symbols, WIDTH), "wpe": (LENGTH, WIDTH), "ln_f": (WIDTH,)}
    sides = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for layer in range(LAYERS):
        for name, factors in {"ln_1": (1,), "ln_2": (1,), **sides}.items():
            shapes[f"h.{layer}.{name}"] = tuple(n * WIDTH for n in factors)
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(0, 0.02, shape) if shape[1:] else np.ones(shape)
        if name not in ("wte", "wpe"):
            weights[f"{name}.bias"] = np.zeros(shape[-1])
    return {name: value.astype("float32") for name, value in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parent.parent / "LICENSE.txt"
    parser.add_argument(
        "file", nargs="?", type=Path, default=default, help="by default, our licence"
    )
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--recompute", action="store_true", help="trade time for memory")
    args = parser.parse_args()
    try:
        text = args.file.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {args.file}: {error}")
    if len(text) <= LENGTH:
        parser.error(f"{args.file} must have more than {LENGTH} characters")
    theano.config.floatX = "float32"
    alphabet, codes = np.unique(list(text), return_inverse=True)
    rng = np.random.default_rng(0)
    model = GPT(initial_weights(len(alphabet), rng), HEADS, args.recompute)
    train = model.trainer(0.002)
    for _ in (bar := trange(args.steps, unit="step")):
        starts = rng.integers(len(codes) - LENGTH, size=(BATCH, 1))
        loss = train(codes[starts + np.arange(LENGTH + 1)])
        bar.set_postfix(bits_per_character=f"{loss / np.log(2):.2f}", refresh=False)
    predict, tokens = model.predictor(), list(codes[:8])
    for _ in range(300):
        tokens.append(rng.choice(len(alphabet), p=predict(tokens[-LENGTH:])))
    print("".join(alphabet[tokens]))


if __name__ == "__main__":
    main()
