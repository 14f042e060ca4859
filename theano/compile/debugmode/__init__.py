"""DebugMode: runs a function slowly, and checks its ops and its rewrites on the way."""

from theano.compile.debugmode.errors import (
    BadDestroyMap as BadDestroyMap,
    BadOptimization as BadOptimization,
    BadThunkOutput as BadThunkOutput,
    BadViewMap as BadViewMap,
    DebugModeError as DebugModeError,
    InvalidValueError as InvalidValueError,
    StochasticOrder as StochasticOrder,
)
from theano.compile.debugmode.mode import DebugMode as DebugMode
