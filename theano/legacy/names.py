"""The names that Python and its libraries have removed, and the means to put them back."""

from __future__ import annotations

import collections
import importlib.util
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from theano.configdefaults import config

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def _getargspec(function: Any) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(function)[:4])


def _machine_limits() -> Any:
    limits = np.finfo(float)
    return types.SimpleNamespace(
        eps=limits.eps,
        epsneg=limits.epsneg,
        tiny=limits.tiny,
        xmin=limits.tiny,
        huge=limits.max,
        xmax=limits.max,
    )


def _register_cmap(name: str | None = None, cmap: Any = None) -> None:
    sys.modules["matplotlib"].colormaps.register(cmap, name=name)


def _moved(source: str, names: str) -> dict[str, str]:
    """Each of `names` is ``old`` or ``old=new``, and is now found in the module `source`."""
    return {entry.split("=")[0]: f"{source}:{entry.split('=')[-1]}" for entry in names.split()}


_ABSTRACT = """
    Callable Container Hashable Iterable Iterator Mapping MutableMapping MutableSequence
    MutableSet Sequence Set Sized
"""
_RENAMED_IN_NUMPY = """
    float_=float64 complex_=complex128 cfloat=complex128 longfloat=longdouble string_=bytes_
    unicode_=str_ bool8=bool_ int0=intp Inf=inf Infinity=inf infty=inf PINF=inf NaN=nan NAN=nan
    product=prod cumproduct=cumprod alltrue=all sometrue=any round_=round rank=ndim mat=asmatrix
    trapz=trapezoid in1d=isin row_stack=vstack
"""

#: For each module, its lost names. A value is the object, or "module:name" where that now lives.
REMOVED: dict[str, dict[str, Any]] = {
    "collections": _moved("collections.abc", _ABSTRACT),
    "fractions": _moved("math", "gcd"),
    "inspect": {"getargspec": _getargspec, "ArgSpec": ArgSpec},
    "time": _moved("time", "clock=perf_counter"),
    "numpy": {
        **_moved("builtins", "int float complex object str unicode=str"),
        **_moved("numpy", _RENAMED_IN_NUMPY),
        **_moved("numpy.exceptions", "AxisError ComplexWarning VisibleDeprecationWarning"),
        "NINF": -np.inf,
        "asscalar": lambda a: a.item(),
        "asfarray": lambda a, dtype=float: np.asarray(a, dtype),
        "cast": {
            key: lambda a, t=t: np.asarray(a).astype(t)
            for name, t in np.sctypeDict.items()
            for key in (name, t, np.dtype(t))
        },
        "MachAr": _machine_limits,
    },
    "numpy.testing": {"Tester": lambda *args: types.SimpleNamespace(test=None)},
    "scipy.misc": _moved("scipy.special", "comb factorial logsumexp"),
    "scipy.signal": _moved("scipy.signal.windows", "blackman boxcar gaussian hamming hann"),
    "scipy.linalg": _moved("numpy", "tri tril triu kron"),
    "scipy.integrate": _moved(
        "scipy.integrate", "trapz=trapezoid cumtrapz=cumulative_trapezoid simps=simpson"
    ),
    "matplotlib.pyplot": {"register_cmap": _register_cmap},
    "matplotlib.style": {"core": "matplotlib:style"},
}


def _restore(module: types.ModuleType) -> None:
    for name, value in REMOVED[module.__name__].items():
        if name not in vars(module):
            if isinstance(value, str):
                source, _, attribute = value.partition(":")
                home = importlib.import_module(source)
                value = sys.modules.get(f"{source}.{attribute}") or getattr(home, attribute)
            setattr(module, name, value)


class _Restorer:
    """An import hook that restores the names of a module as soon as it has been run."""

    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in REMOVED or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching.remove(name)
        if spec is not None:
            spec.loader.exec_module = _then_restore(spec.loader.exec_module)
        return spec


def _then_restore(run: Callable[[types.ModuleType], None]) -> Callable[[types.ModuleType], None]:
    def exec_module(module: types.ModuleType) -> None:
        run(module)
        if module.__name__ in REMOVED:
            _restore(module)

    return exec_module


def _enable_in_child(compat: str) -> None:
    config.compat = compat
    enable()


class _Inherited:
    """Unpickling this calls `enable`, and sets ``compat`` as it was where this was pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _enable_in_child, (config.compat,)


def _pass_to_children() -> None:
    """A child that is not forked unpickles this data before it imports the program again."""
    spawn: Any = importlib.import_module("multiprocessing.spawn")
    data_for = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**data_for(name), __name__: _Inherited()}
    # The fork server is not given that data, so it must leave the import to its children.
    sys.modules["multiprocessing"].set_forkserver_preload([])


def enable() -> None:
    """Put back the names in `REMOVED`, here and in the children that ``multiprocessing`` starts.

    A name that still exists is left alone.
    """
    if not any(isinstance(finder, _Restorer) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Restorer())
        _pass_to_children()
    for name in REMOVED:
        if name in sys.modules:
            _restore(sys.modules[name])
