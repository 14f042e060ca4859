"""What the rows of `names.REMOVED` do. Most take today's function, and then the old arguments."""

from __future__ import annotations

import collections.abc
import importlib.machinery
import importlib.util
import inspect
import io
import pickle
import re
import sys
import types
from typing import Any

import numpy as np

from theano import tensor as T
from theano.configdefaults import config
from theano.legacy import python2
from theano.misc import pkl_utils

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")
_said: set[str] = set()


def say(message: str) -> None:
    """Tell the user something, once."""
    if message not in _said:
        _said.add(message)
        print(f"theano-run: {message}", file=sys.stderr)


def whole(x: Any) -> Any:
    """Return `x` with integers in place of whole floats."""
    if isinstance(x, (list, tuple)):
        return type(x)(map(whole, x)) if type(x) in (list, tuple) else x
    is_float = isinstance(x, (float, np.floating)) or (
        isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.ndim < 2
    )
    if is_float and np.all(np.isfinite(x)) and np.all(x == np.floor(x)):
        return np.asarray(x).astype(int)[()]
    return x


def sized(first: int, last: int | None = None) -> Any:
    """Return the row of a function that took whole floats as sizes, at these positions."""

    def call(function: Any, *args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except TypeError:
            pass
        values = list(args)
        values[first:last] = whole(values[first:last])
        sizes = options.keys() & {"shape", "size", "num", "reps", "repeats"}
        return function(*values, **options | {key: whole(options[key]) for key in sizes})

    return call


def array(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    """Ragged lists gave an array of objects, and ``copy=False`` was only a wish."""
    if options.get("copy") in (False, 0):
        options["copy"] = None
    try:
        return function(x, *args, **options)
    except ValueError as error:
        if "inhomogeneous" not in str(error) or any(args[:1]) or options.get("dtype") is not None:
            raise
    return np.fromiter(x, object, len(x))


def listed(items: Any) -> Any:
    """Return any iterable as a sequence."""
    return items if isinstance(items, collections.abc.Sequence) else list(items)


def joined(function: Any, arrays: Any, *args: Any, **options: Any) -> Any:
    """``hstack`` and its kin took any iterable."""
    return function(listed(arrays), *args, **options)


def from_string(
    function: Any, data: Any, dtype: Any = float, count: int = -1, sep: str = ""
) -> Any:
    """Without a separator, ``fromstring`` read raw bytes."""
    if sep:
        return function(data, dtype, count, sep=sep)
    return np.frombuffer(python2.as_bytes(data), dtype, count).copy()


def save_arrays(function: Any, file: Any, *args: Any, **options: Any) -> Any:
    """``save`` and ``savez`` took ragged lists."""
    args = tuple(array(np.asanyarray, x) if isinstance(x, (list, tuple)) else x for x in args)
    options = {k: array(np.asanyarray, x) if type(x) is list else x for k, x in options.items()}
    return function(_binary(file), *args, **options)


def load_arrays(function: Any, file: Any, *args: Any, **options: Any) -> Any:
    """``load`` opened pickled arrays, also those of Python 2."""
    defaults = dict(
        list({"allow_pickle": True, "encoding": "latin1"}.items())[max(len(args) - 1, 0) :]
    )
    return function(_binary(file), *args, **defaults | options)


def print_options(function: Any, *args: Any, **options: Any) -> None:
    """A threshold of NaN, as a number or as text, printed whole arrays."""
    if str(options.get("threshold")) == "nan":
        options["threshold"] = sys.maxsize
    function(*args, **options)


def machine_limits() -> Any:
    """``numpy.MachAr``."""
    limits = np.finfo(float)
    same = {name: getattr(limits, name) for name in ("eps", "epsneg", "tiny")}
    return types.SimpleNamespace(**same, xmin=limits.tiny, huge=limits.max, xmax=limits.max)


def _binary(file: Any) -> Any:
    return file.buffer if isinstance(file, (python2.File, io.TextIOWrapper)) else file


def load_pickle(function: Any, file: Any, **options: Any) -> Any:
    """Open what ``pkl_utils.load`` opens, also from a file in text mode."""
    file = _binary(file)
    return pkl_utils.CompatUnpickler(file, **options).load() if options else pkl_utils.load(file)


def load_pickle2(function: Any, file: Any, **options: Any) -> Any:
    """The same, with byte strings as `python2` has them unless arrays forbid that."""
    file = _binary(file)
    if not options and getattr(file, "seekable", bool)():
        start = file.tell()
        try:
            return load_pickle(function, file, encoding="ascii", errors="surrogateescape")
        except (ValueError, pickle.UnpicklingError):
            file.seek(start)
    return load_pickle(function, file, **options)


def from_bytes(load: Any) -> Any:
    """Return the row of ``loads`` that goes with that of `load`."""
    return lambda function, data, **options: load(
        function, io.BytesIO(python2.as_bytes(data)), **options
    )


def dump_pickle(function: Any, obj: Any, file: Any, *args: Any, **options: Any) -> None:
    """``dump`` took a file in text mode."""
    function(obj, _binary(file), *args, **options)


def given_bytes(function: Any, *args: Any, **options: Any) -> Any:
    """The row of a function that took the strings of Python 2, and now needs bytes."""
    return python2.as_string(function(*map(python2.as_bytes, args), **options))


def load_yaml(function: Any, stream: Any, Loader: Any = None) -> Any:
    """Without a loader, PyYAML built any object, with the constructors added to its default one."""
    return function(stream, Loader or sys.modules["yaml"].Loader)


def h5py_attribute(function: Any, attributes: Any, name: str, *default: Any, **options: Any) -> Any:
    """h5py 2 gave back as bytes what had been stored as bytes."""
    value = function(attributes, name, *default, **options)
    kind = name in attributes and sys.modules["h5py"].check_string_dtype(
        attributes.get_id(name).dtype
    )
    if not kind or kind.encoding != "ascii" or kind.length:
        return value
    data = np.frompyfunc(python2.as_bytes, 1, 1)(value)
    return data.astype(bytes) if np.ndim(value) else data


def _image(x: Any) -> Any:
    """SciPy stretched anything but bytes to their whole range."""
    x = np.asarray(x)
    if x.dtype != np.uint8:
        x = ((x - x.min()) * 255.0 / (np.ptp(x) or 1) + 0.5).astype(np.uint8)
    if x.ndim == 3 and x.shape[2] not in (3, 4):
        x = np.moveaxis(x, 0, 2)
    return importlib.import_module("PIL.Image").fromarray(x)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """``scipy.misc.imsave``."""
    _image(arr).save(name, format)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """``scipy.misc.imread``."""
    with importlib.import_module("PIL.Image").open(name) as image:
        image = image.convert(mode or ("RGB" if image.mode == "P" else image.mode))
        return np.array(image.convert("F") if flatten else image)


def imresize(arr: Any, size: Any, interp: str = "bilinear") -> np.ndarray:
    """``scipy.misc.imresize``: `size` is a percentage, a fraction, or the rows and columns."""
    image = _image(arr)
    if np.ndim(size) == 0:
        scale = size / 100 if isinstance(size, (int, np.integer)) else size
        size = image.height * scale, image.width * scale
    method = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}[interp]
    return np.array(image.resize((int(size[1]), int(size[0])), method))


def folds(name: str) -> Any:
    """Return a splitter of ``sklearn.cross_validation``, which took the labels or their number."""

    def split(y: Any, n_folds: int = 3, shuffle: bool = False, random_state: Any = None) -> Any:
        kind = getattr(importlib.import_module("sklearn.model_selection"), name)
        y = np.zeros(y) if np.ndim(y) == 0 else y
        splitter = kind(n_folds, shuffle=shuffle, random_state=random_state if shuffle else None)
        return list(splitter.split(y, y))

    return split


def getargspec(function: Any) -> ArgSpec:
    """``inspect.getargspec``."""
    return ArgSpec(*inspect.getfullargspec(function)[:4])


def version_numbers(text: str) -> tuple[int, ...]:
    """Return the leading numbers of a version, which compare as versions do."""
    numbers = re.sub(r"(\.0+)*(?![\d.]).*", "", text, count=1)
    return tuple(map(int, re.findall(r"\d+", numbers)))


def load_source(name: str, path: str) -> Any:
    """``imp.load_source``."""
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec: Any = importlib.util.spec_from_file_location(name, path, loader=loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def new_axes(function: Any, x: Any, index: Any) -> Any:
    """An index of only ``:`` and None dropped the broadcastable axes that it left unnamed."""
    parts = index if isinstance(index, tuple) else (index,)
    named = sum(isinstance(p, slice) and p.start is p.stop is p.step is None for p in parts)
    new = sum(part is None for part in parts)
    if new and named + new == len(parts) and 0 < named < x.ndim and all(x.broadcastable[named:]):
        x = x.dimshuffle(range(named))
    return function(x, index)


def boxed(function: Any, *arrays: Any) -> Any:
    """``atleast_1d`` took a variable for one item, as pymc3 needs for the shape of a generator."""
    return function(*[np.array(x, object) if isinstance(x, T.Variable) else x for x in arrays])


def loose_reshape(function: Any, x: Any, shape: Any, *more: Any, **options: Any) -> Any:
    """Release 1.0 took a vector for a row or a column without a look at the constant length."""
    is_constant = isinstance(shape, (list, tuple)) and all(type(n) is int and n > 0 for n in shape)
    if config.compat == "1.0" and is_constant and x.broadcastable == (False,) and not more:
        if len(shape) > 1 and sum(n > 1 for n in shape) == 1:
            shape = [-1 if n > 1 else 1 for n in shape]
    return function(x, shape, *more, **options)
