"""NumPy's vocabulary, built from the ops of ``theano.tensor``, whose facade exports it."""
