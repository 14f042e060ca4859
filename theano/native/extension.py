"""Loads the extension module. `runtime` is None if that could not be built."""

import importlib
from typing import Any

runtime: Any = None
#: Why there is no runtime, if there is none.
problem = ""

try:
    runtime = importlib.import_module("theano.native._runtime")
except ImportError as error:
    problem = str(error)
