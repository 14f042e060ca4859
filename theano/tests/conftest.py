"""Settings for every test."""

import pytest

import theano
from theano.tests.support import DEBUGGING

# These test what only the C VM does, or take more steps than DebugMode can in a test's time.
NEED_THE_C_VM = {
    "test_an_update_keeps_its_memory",
    "test_training_step_is_in_c_and_in_place",
    "test_keeping_the_last_step_takes_constant_memory",
    "test_a_signal_stops_a_long_loop_and_the_function_survives",
}


def pytest_runtest_setup(item):
    if DEBUGGING and getattr(item, "originalname", None) in NEED_THE_C_VM:
        pytest.skip("needs the C VM, which DebugMode replaces")


@pytest.fixture(autouse=True)
def strict_rewrites():
    """A rewrite or an ``infer_shape`` that raises is a failure, not a warning."""
    with theano.change_flags(on_opt_error="raise", on_shape_error="raise"):
        yield
