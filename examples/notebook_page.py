"""Write what a notebook shows for a variable and for a profiled function, as a page.

In a notebook, end a cell with ``loss`` or ``train`` instead. An argument names the file.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import theano
import theano.tensor as T

theano.config.floatX = "float32"
rows, counts = T.fmatrix("rows"), T.ivector("counts")
weights = theano.shared(np.zeros(50, "float32"), "weights")
rates = T.exp(rows @ weights)
# float32 less int32 is float64, so the profile names this line.
errors = rates - counts
loss = T.mean(errors**2)

descent = {weights: weights - 0.01 * T.grad(loss, weights)}
profile = theano.ProfileStats(atexit_print=False, message="train")
train = theano.function([rows, counts], loss, updates=descent, name="train", profile=profile)
rng = np.random.default_rng(0)
for _ in range(100):
    train(rng.standard_normal((200, 50), "float32"), rng.integers(3, size=200, dtype="int32"))

path = Path(sys.argv[1] if sys.argv[1:] else Path(tempfile.mkdtemp(), "notebook.html"))
path.write_text('<meta charset="utf-8">' + loss._repr_html_() + train._repr_html_(), "utf-8")
profile.summary(sys.stdout)
print(f"\nThe page is {path}")
