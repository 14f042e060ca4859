"""DebugMode: runs a function slowly, and checks its ops and its rewrites on the way."""

from theano.compile.debugmode.errors import (
    BadDestroyMap,
    BadOptimization,
    BadThunkOutput,
    BadViewMap,
    DebugModeError,
    InvalidValueError,
    StochasticOrder,
)
from theano.compile.debugmode.mode import DebugMode
