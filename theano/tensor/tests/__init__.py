"""Where programs look for the helpers that test ops. The tests are in ``theano.tests``."""
