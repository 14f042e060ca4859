"""Settings for every test."""

import pytest

import theano


@pytest.fixture(autouse=True)
def strict_rewrites():
    """A rewrite or an ``infer_shape`` that raises is a failure, not a warning."""
    with theano.change_flags(on_opt_error="raise", on_shape_error="raise"):
        yield
