"""Keras 2.2.4 trains an LSTM to tell whether a sequence holds more even words than odd ones."""

import keras
import numpy as np

np.random.seed(0)
words = np.random.randint(1, 21, (2500, 31))
labels = (words % 2).mean(axis=1) < 0.5
model = keras.Sequential(
    [
        keras.layers.Embedding(21, 32),
        keras.layers.LSTM(64),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
model.fit(words[:2000], labels[:2000], batch_size=32, epochs=5, verbose=0)
accuracy = model.evaluate(words[2000:], labels[2000:], verbose=0)[1]
assert accuracy > 0.85, accuracy
print(f"accuracy {accuracy:.3f}")
