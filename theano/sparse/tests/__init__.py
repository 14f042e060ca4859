"""Helpers for testing sparse ops. The tests themselves are in ``theano.tests.sparse``."""
