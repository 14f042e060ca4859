"""The one table of what Python and its libraries have removed or changed, as old code sees it.

A key is a module or ``module:Class``. A row is what takes the place of a name that is gone, or
``module:name`` where that lives now, or one of the kinds below.
"""

from __future__ import annotations

import collections
import importlib
import inspect
import io
import logging
import os
import pickle
import sys
import types
import unittest
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from theano.legacy import children, demands, habits, python2
from theano.legacy.ages import Function
from theano.legacy.habits import sized


class Changed(NamedTuple):
    """A function that is still there. `call` gets it, and then the arguments."""

    call: Function


class Decided(NamedTuple):
    """A value that is still there. `choose` gets the frame that asks, and may give another."""

    choose: Callable[[types.FrameType], object]


def _claimed(value: object, names: str) -> dict[str, object]:
    """Return the answer about a GPU for code that would give up on the true one."""
    return dict.fromkeys(names.split(), Decided(lambda frame: demands.demands_gpu(frame) and value))


def _moved(source: str, names: str) -> dict[str, object]:
    """Each of `names` is ``old`` or ``old=new``, and is now found in the module `source`."""
    return {entry.split("=")[0]: f"{source}:{entry.split('=')[-1]}" for entry in names.split()}


def _changed(call: Function, names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), Changed(call))


def _loaders(load: Function) -> dict[str, object]:
    loads = Changed(lambda f, data, **keys: load(f, io.BytesIO(python2.as_bytes(data)), **keys))
    return {"load": Changed(load), "loads": loads}


_ABSTRACT = """
    Callable Container Hashable Iterable Iterator Mapping MutableMapping MutableSequence
    MutableSet Sequence Set Sized
"""
_ASSERTIONS = dict(
    assert_="assertTrue", assertEquals="assertEqual", assertRaisesRegexp="assertRaisesRegex"
)
_RENAMED_IN_NUMPY = """
    float_=float64 complex_=complex128 cfloat=complex128 longfloat=longdouble string_=bytes_
    unicode_=str_ bool8=bool_ int0=intp Inf=inf Infinity=inf infty=inf PINF=inf NaN=nan NAN=nan
    product=prod cumproduct=cumprod alltrue=all sometrue=any round_=round rank=ndim mat=asmatrix
    trapz=trapezoid in1d=isin row_stack=vstack typeDict=sctypeDict
"""
_IN_SCIPY = """
    absolute arange array asarray concatenate cos diag dot exp eye float32 float64 inf linspace log
    mean nan newaxis ones pi random sin sqrt std sum tanh where zeros
"""
_SELECTION = "sklearn.cross_validation sklearn.grid_search sklearn.learning_curve"
_ALL_SIZES = sized(0)
_RANDOM = {
    **dict.fromkeys(["rand", "randn", "random", "permutation"], _ALL_SIZES),
    **dict.fromkeys(["uniform", "normal", "binomial", "randint"], sized(2)),
    "choice": sized(1, 2),
}
_AS_CURRENT = Changed(lambda function, *args, **options: function(*args, **options))
_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")
_Pickler, _Unpickler = (type(c.__name__, (c,), {}) for c in (pickle.Pickler, pickle.Unpickler))
_PICKLE = {
    **_loaders(habits.load_pickle),
    "dump": Changed(lambda f, obj, file, *args, **keys: f(obj, habits.binary(file), *args, **keys)),
    "dumps": _AS_CURRENT,  # which finds a function by its name, and must see the real one
    # Python 3.13.0 lets only a subclass's instance be given `persistent_id` or `persistent_load`.
    "Pickler": Decided(lambda frame: _Pickler),
    "Unpickler": Decided(lambda frame: _Unpickler),
}
_HAS_GPU = _claimed(True, "cuda_available cuda_enabled pygpu_activated")
_HAS_DNN = _claimed(lambda *context: True, "dnn_available dnn_present")

REMOVED: dict[str, dict[str, object]] = {
    # Python
    "_ast": {"Num": "ast:Constant"},
    "collections": _moved("collections.abc", _ABSTRACT),
    "configparser": _moved("configparser", "SafeConfigParser=ConfigParser"),
    "distutils.version": dict.fromkeys(["LooseVersion", "StrictVersion"], habits.version_numbers),
    "fractions": _moved("math", "gcd"),
    "imp": {"load_source": habits.load_source, "reload": "importlib:reload"},
    "inspect": {
        "getargspec": lambda f: _ArgSpec(*inspect.getfullargspec(f)[:4]),
        "ArgSpec": _ArgSpec,
    },
    "pickle": _PICKLE,
    "_pickle": _PICKLE,
    "pkg_resources": {
        "parse_version": habits.version_numbers,
        "resource_string": "pkgutil:get_data",
        "get_distribution": habits.distribution,
        "DistributionNotFound": "importlib.metadata:PackageNotFoundError",
        "resource_filename": lambda package, name: os.path.join(
            os.path.dirname(importlib.import_module(package).__file__ or ""), name
        ),
    },
    "random": {
        "sample": Changed(lambda f, x, k: f(habits.listed(x), k)),
        **_changed(sized(0), "randint randrange"),
    },
    "random:Random": {"sample": Changed(lambda f, rng, x, k: f(rng, habits.listed(x), k))},
    "sys": {"executable": Decided(lambda frame: children.python)},
    "time": _moved("time", "clock=perf_counter"),
    # NumPy
    "numpy": {
        **_moved("builtins", "int float complex object str unicode=str"),
        **_moved("numpy", _RENAMED_IN_NUMPY),
        **_moved("numpy.exceptions", "AxisError ComplexWarning VisibleDeprecationWarning"),
        **_changed(sized(0, 1), "zeros ones empty full"),
        **_changed(sized(0, 2), "eye"),
        **_changed(sized(1, 2), "reshape tile repeat"),
        **_changed(sized(2, 3), "linspace"),
        **_changed(habits.array, "array asarray"),
        **_changed(lambda f, xs, *a, **k: f(habits.listed(xs), *a, **k), "hstack vstack stack"),
        **_changed(habits.save_arrays, "save savez savez_compressed"),
        "atleast_1d": Changed(habits.boxed),
        "set_printoptions": Changed(habits.print_options),
        "load": Changed(habits.load_arrays),
        "fromstring": Changed(habits.from_string),
        "math": "math:",
        "NINF": -np.inf,
        "asscalar": lambda a: a.item(),
        "asfarray": lambda a, dtype=float: np.asarray(a, dtype),
        "cast": {
            key: lambda a, t=t: np.asarray(a).astype(t)
            for name, t in np.sctypeDict.items()
            for key in (name, t, np.dtype(t), np.dtype(t).char)
        },
        "MachAr": habits.machine_limits,
    },
    "numpy.random": {name: Changed(call) for name, call in _RANDOM.items()},
    "numpy.testing": {"Tester": lambda *args: types.SimpleNamespace(test=None)},
    # SciPy
    "scipy": {**_moved("numpy", _IN_SCIPY), "misc": "scipy.misc:"},
    "scipy.integrate": _moved(
        "scipy.integrate", "trapz=trapezoid cumtrapz=cumulative_trapezoid simps=simpson"
    ),
    "scipy.linalg": _moved("numpy", "tri tril triu kron"),
    "scipy.misc": {
        **_moved("scipy.special", "comb factorial logsumexp"),
        **_moved(habits.__name__, "imread imresize imsave"),
    },
    "scipy.ndimage": _moved(habits.__name__, "imread"),
    "scipy.signal": _moved("scipy.signal.windows", "blackman boxcar gaussian hamming hann"),
    # Other libraries
    "climate": {
        "get_logger": "logging:getLogger",
        "enable_default_logging": partial(logging.basicConfig, level=logging.INFO),
    },
    "h5py:AttributeManager": _changed(habits.h5py_attribute, "__getitem__ get"),
    "h5py:Dataset": {"value": property(lambda dataset: dataset[()])},
    "joblib.pool": {"MemmapingPool": "joblib.pool:MemmappingPool"},
    "matplotlib.pyplot": {
        "register_cmap": lambda name=None, cmap=None: sys.modules["matplotlib"].colormaps.register(
            cmap, name=name
        )
    },
    "matplotlib.style": {"core": "matplotlib.style:"},
    "nose.tools": _moved(
        "nose.tools", "assert_raises_regexp=assert_raises_regex assert_equals=assert_equal"
    ),
    "pandas:DataFrame": {"as_matrix": lambda frame: frame.to_numpy()},
    "sklearn.cross_validation": {k: partial(habits.folds, k) for k in ("KFold", "StratifiedKFold")},
    "yaml": _changed(
        lambda f, stream, Loader=None: f(stream, Loader or sys.modules["yaml"].Loader),
        "load load_all",
    ),
    # The original Theano's accidents, and its GPU
    "theano.tensor.methods:_tensor_py_operators": {
        "__getitem__": Changed(habits.new_axes),
        "reshape": Changed(habits.loose_reshape),
    },
    "theano.gpuarray.opt": dict.fromkeys(
        ["gpu_optimizer", "gpu_optimizer2"], habits.UnusedRewrites()
    ),
    "theano.configparser:TheanoConfigParser": _claimed("gpu", "device"),
    **{f"theano.{package}": _HAS_GPU for package in ("gpuarray", "sandbox.cuda")},
    **{f"theano.{package}.dnn": _HAS_DNN for package in ("gpuarray", "sandbox.cuda")},
}

#: Rows that hold only for Python 2, and there come first.
REMOVED_IN_3: dict[str, dict[str, object]] = {
    "pickle": _loaders(habits.load_pickle2),
    "bz2": _changed(python2.opened, "BZ2File"),
    "codecs": _changed(
        lambda f, name: lambda stream, *errors: f(name)(getattr(stream, "buffer", stream), *errors),
        "getreader getwriter",
    ),
    "gzip": _changed(python2.opened, "open"),
    "h5py:AttributeManager": dict.fromkeys(["__getitem__", "get"], _AS_CURRENT),
    "hashlib": _changed(habits.given_bytes, "md5 sha1 sha256"),
    "io": {
        "StringIO": Changed(lambda _, text="": python2.File(io.BytesIO(python2.as_bytes(text))))
    },
    "itertools": {
        **_moved("builtins", "izip=zip imap=map ifilter=filter"),
        "izip_longest": "itertools:zip_longest",
    },
    "numpy": _changed(habits.given_bytes, "frombuffer"),
    "os": {"fdopen": Changed(python2.opened), "getcwdu": "os:getcwd"},
    "string": {
        **_moved(
            "string", "letters=ascii_letters lowercase=ascii_lowercase uppercase=ascii_uppercase"
        ),
        **_moved("builtins", "maketrans=str.maketrans split=str.split strip=str.strip"),
        "join": lambda words, sep=" ": sep.join(words),
    },
    "struct": _changed(habits.given_bytes, "unpack unpack_from pack"),
    "subprocess": _changed(lambda f, *a, **k: python2.as_string(f(*a, **k)), "check_output"),
    "sys": {"maxint": sys.maxsize, "setdefaultencoding": lambda name: None},
    "tempfile": _changed(
        lambda f, mode="w+b", **options: python2.File(f("w+b", **options), mode),
        "TemporaryFile NamedTemporaryFile",
    ),
    "types": _moved("builtins", "IntType=int FloatType=float ListType=list StringType=str"),
    "urllib": _moved("urllib.request", "urlopen urlretrieve quote unquote"),
}

#: Modules that are gone, and where their names are now, apart from those that have a row.
MODULES = {
    # theanets imports climate, which can no longer be installed.
    **dict.fromkeys("climate distutils distutils.version imp numpy.distutils".split(), ""),
    **dict.fromkeys(["pkg_resources", "scipy.misc"], ""),
    **{f"sklearn.externals.{name}": name for name in ("joblib", "six")},
    **dict.fromkeys(_SELECTION.split(), "sklearn.model_selection"),
}

#: The same for types that cannot be patched: an attribute, its type, and what gives its value.
METHODS: dict[str, tuple[type, Function]] = {
    "reshape": (np.ndarray, lambda a: partial(_ALL_SIZES, a.reshape)),
    **{
        old: (unittest.TestCase, lambda test, a=old, b=new: getattr(test, a, getattr(test, b)))
        for old, new in _ASSERTIONS.items()
    },
    "tostring": (np.ndarray, lambda a: a.tobytes),
    "ptp": (np.ndarray, lambda a: partial(np.ptp, a)),
    **{
        name: (np.random.RandomState, lambda rng, n=name: partial(_RANDOM[n], getattr(rng, n)))
        for name in _RANDOM
    },
}
