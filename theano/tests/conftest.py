"""Settings for every test."""

import pytest

import theano
from theano.tests.support import DEBUGGING

# These test what only the C VM does, or are far too large to compute as they are written.
NOT_FOR_DEBUGMODE = {
    "test_an_update_keeps_its_memory",
    "test_training_step_is_in_c_and_in_place",
    "test_nothing_is_made_dense",
    "test_keeping_the_last_step_takes_constant_memory",
    "test_a_signal_stops_a_long_loop_and_the_function_survives",
}

# Files and tests that are about compiled code, or too slow without it.
NEED_A_COMPILER = {
    "test_cc.py",
    "test_cmodule.py",
    "test_vector_math.py",
    "test_fusion.py",
    "test_short_rows.py",
    "test_an_update_keeps_its_memory",
    "test_the_c_linker_needs_c_code",
    "test_a_body_of_scalars_and_its_gradient_are_generated_whole",
    "test_keeping_the_last_step_takes_constant_memory",
}


def pytest_runtest_setup(item):
    if not theano.config.cxx:
        names = {item.path.name, getattr(item, "originalname", None)}
        if names & NEED_A_COMPILER or item.name.endswith("[c]"):
            pytest.skip("needs a compiler")
    if DEBUGGING and getattr(item, "originalname", None) in NOT_FOR_DEBUGMODE:
        pytest.skip("needs the C VM, or is too large for DebugMode")


@pytest.fixture(autouse=True)
def strict_rewrites():
    """A rewrite or an ``infer_shape`` that raises is a failure, not a warning."""
    with theano.change_flags(on_opt_error="raise", on_shape_error="raise"):
        yield
