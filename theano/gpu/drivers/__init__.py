"""The two thin layers over devices. Everything else in ``theano.gpu`` is common to both."""
