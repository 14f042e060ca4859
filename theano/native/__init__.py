"""The C runtime, built when the package is installed. `runtime` is None if that failed."""

import importlib
from typing import Any

runtime: Any = None
#: Why there is no runtime, if there is none.
problem = ""

try:
    runtime = importlib.import_module("theano.native._runtime")
except ImportError as error:
    problem = str(error)
