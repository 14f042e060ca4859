"""What the rows of `names.REMOVED` do. Most take today's function, and then the old arguments."""

from __future__ import annotations

import importlib.machinery
import io
import pickle
import re
import sys
import types
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from theano.configdefaults import config
from theano.gof.graph import Variable
from theano.legacy import python2
from theano.legacy.ages import Function
from theano.misc import pkl_utils
from theano.tensor.var import Tensor


def whole(x: object) -> object:
    """Return `x` with integers in place of whole floats."""
    if type(x) is list or type(x) is tuple:
        return type(x)(map(whole, x))
    if isinstance(x, (float, np.floating, np.ndarray)) and (a := np.asarray(x)).dtype.kind == "f":
        if a.ndim < 2 and np.isfinite(a).all() and (a == np.floor(a)).all():
            return a.astype(int)[()]
    return x


def sized(first: int, last: int | None = None) -> Function:
    """Return the row of a function that took whole floats as sizes, at these positions."""

    def call(function: Function, *args: object, **options: object) -> object:
        try:
            return function(*args, **options)
        except TypeError:
            values = list(args)
        values[first:last] = map(whole, values[first:last])
        sizes = options.keys() & {"shape", "size", "num", "reps", "repeats"}
        return function(*values, **options | {key: whole(options[key]) for key in sizes})

    return call


def array(function: Function, x: Sequence[object], *args: object, **options: object) -> object:
    """Ragged lists gave an array of objects, and ``copy=False`` was only a wish."""
    if options and options.get("copy") in (False, 0):
        options["copy"] = None
    try:
        return function(x, *args, **options)
    except ValueError as error:
        if "inhomogeneous" not in str(error) or any(args[:1]) or options.get("dtype") is not None:
            raise
    return np.fromiter(x, object, len(x))


def listed(items: Iterable[object]) -> Sequence[object]:
    """Return any iterable as a sequence."""
    return items if isinstance(items, Sequence) else list(items)


def from_string(
    function: Function, data: str, dtype: DTypeLike = float, count: int = -1, sep: str = ""
) -> object:
    """Without a separator, ``fromstring`` read raw bytes."""
    if sep:
        return function(data, dtype, count, sep=sep)
    return np.frombuffer(python2.as_bytes(data), dtype, count).copy()


def save_arrays(function: Function, file: IO[bytes], *args: object, **options: object) -> object:
    """``save`` and ``savez`` took ragged lists."""
    args = tuple(array(np.asanyarray, x) if isinstance(x, (list, tuple)) else x for x in args)
    options = {k: array(np.asanyarray, x) if type(x) is list else x for k, x in options.items()}
    return function(binary(file), *args, **options)


def load_arrays(function: Function, file: IO[bytes], *args: object, **options: object) -> object:
    """``load`` opened pickled arrays, also those of Python 2."""
    given = dict(zip(("mmap_mode", "allow_pickle", "fix_imports", "encoding"), args)) | options
    return function(binary(file), **{"allow_pickle": True, "encoding": "latin1", **given})


def print_options(function: Function, *args: object, **options: object) -> None:
    """A threshold of NaN, as a number or as text, printed whole arrays."""
    if str(options.get("threshold")) == "nan":
        options["threshold"] = sys.maxsize
    function(*args, **options)


def machine_limits() -> object:
    """``numpy.MachAr``."""
    limits = np.finfo(float)
    same = {name: getattr(limits, name) for name in ("eps", "epsneg", "tiny")}
    return types.SimpleNamespace(**same, xmin=limits.tiny, huge=limits.max, xmax=limits.max)


def binary(file: IO[bytes]) -> IO[bytes]:
    """Return the binary file under one in text mode, and anything else as it is."""
    return file.buffer if isinstance(file, (python2.File, io.TextIOWrapper)) else file


def load_pickle(function: Function, file: IO[bytes], **options: Any) -> object:
    """Open what ``pkl_utils.load`` opens, also from a file in text mode."""
    file = binary(file)
    return pkl_utils.CompatUnpickler(file, **options).load() if options else pkl_utils.load(file)


def load_pickle2(function: Function, file: IO[bytes], **options: object) -> object:
    """The same, with byte strings as `python2` has them unless arrays forbid that."""
    if not options and getattr(file, "seekable", bool)():
        start = binary(file).tell()
        try:
            return load_pickle(function, file, encoding="ascii", errors="surrogateescape")
        except (ValueError, pickle.UnpicklingError):
            binary(file).seek(start)
    return load_pickle(function, file, **options)


def given_bytes(function: Function, *args: object, **options: object) -> object:
    """The row of a function that took the strings of Python 2, and now needs bytes."""
    return python2.as_string(function(*map(python2.as_bytes, args), **options))


def h5py_attribute(
    function: Function, attrs: Any, name: str, *more: object, **keys: object
) -> object:
    """h5py 2 gave back as bytes what had been stored as bytes."""
    value = function(attrs, name, *more, **keys)
    kind = name in attrs and sys.modules["h5py"].check_string_dtype(attrs.get_id(name).dtype)
    if not kind or kind.encoding != "ascii" or kind.length:
        return value
    data = np.frompyfunc(python2.as_bytes, 1, 1)(value)
    return data.astype(bytes) if isinstance(value, np.ndarray) and value.ndim else data


def _image(values: ArrayLike) -> Any:
    """SciPy stretched anything but bytes to their whole range."""
    x = np.asarray(values)
    if x.dtype != np.uint8:
        x = ((x - x.min()) * 255.0 / (np.ptp(x) or 1) + 0.5).astype(np.uint8)
    if x.ndim == 3 and x.shape[2] not in (3, 4):
        x = np.moveaxis(x, 0, 2)
    return importlib.import_module("PIL.Image").fromarray(x)


def imsave(name: str, arr: ArrayLike, format: str | None = None) -> None:
    """``scipy.misc.imsave``."""
    _image(arr).save(name, format)


def imread(name: str, flatten: bool = False, mode: str | None = None) -> NDArray[np.generic]:
    """``scipy.misc.imread``."""
    with importlib.import_module("PIL.Image").open(name) as image:
        image = image.convert(mode or ("RGB" if image.mode == "P" else image.mode))
        return np.array(image.convert("F") if flatten else image)


def imresize(arr: ArrayLike, size: ArrayLike, interp: str = "bilinear") -> NDArray[np.generic]:
    """``scipy.misc.imresize``: `size` is a percentage, a fraction, or the rows and columns."""
    image, shape = _image(arr), np.asarray(size)
    if not shape.ndim:
        shape = np.array(image.size[::-1]) * (shape / 100 if shape.dtype.kind in "iu" else shape)
    method = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}[interp]
    return np.array(image.resize((int(shape[1]), int(shape[0])), method))


def folds(
    name: str, y: ArrayLike, n_folds: int = 3, shuffle: bool = False, random_state: object = None
) -> list[object]:
    """A splitter of ``sklearn.cross_validation``, which took the labels or their number."""
    kind = getattr(importlib.import_module("sklearn.model_selection"), name)
    labels = np.asarray(y) if np.ndim(y) else np.zeros(int(np.asarray(y)))
    splitter = kind(n_folds, shuffle=shuffle, random_state=random_state if shuffle else None)
    return list(splitter.split(labels, labels))


def version_numbers(text: str) -> tuple[int, ...]:
    """Return the leading numbers of a version, which compare as versions do."""
    numbers = re.sub(r"(\.0+)*(?![\d.]).*", "", text, count=1)
    return tuple(map(int, re.findall(r"\d+", numbers)))


def distribution(name: str) -> object:
    """``pkg_resources.get_distribution``."""
    found = importlib.import_module("importlib.metadata").distribution(name)
    return types.SimpleNamespace(version=found.version, location=str(found.locate_file("")))


def load_source(name: str, path: str) -> types.ModuleType:
    """``imp.load_source``."""
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    importlib.machinery.SourceFileLoader(name, path).exec_module(module)
    return module


def new_axes(function: Function, x: Tensor, index: object) -> object:
    """An index of only ``:`` and None dropped the broadcastable axes that it left unnamed."""
    parts = index if isinstance(index, tuple) else (index,)
    named = sum(isinstance(p, slice) and p.start is p.stop is p.step is None for p in parts)
    new = sum(part is None for part in parts)
    if new and named + new == len(parts) and 0 < named < x.ndim and all(x.broadcastable[named:]):
        x = x.dimshuffle(range(named))
    return function(x, index)


def boxed(function: Function, *arrays: object) -> object:
    """``atleast_1d`` took a variable for one item, as pymc3 needs for the shape of a generator."""
    return function(*[np.array(x, object) if isinstance(x, Variable) else x for x in arrays])


def loose_reshape(
    function: Function, x: Tensor, shape: Sequence[int], *more: object, **options: object
) -> object:
    """Release 1.0 took a vector for a row or a column without a look at the constant length."""
    is_constant = isinstance(shape, (list, tuple)) and all(type(n) is int and n > 0 for n in shape)
    if config.compat == "1.0" and is_constant and x.broadcastable == (False,) and not more:
        if len(shape) > 1 and sum(n > 1 for n in shape) == 1:
            shape = [-1 if n > 1 else 1 for n in shape]
    return function(x, shape, *more, **options)


class UnusedRewrites:
    """A table of rewrites for the original's GPU. None is applied here, so no edit matters."""

    def _itself(self, *args: object, **options: object) -> UnusedRewrites:
        return self

    __getattr__ = __getitem__ = __delitem__ = __call__ = _itself

    def __iter__(self) -> Iterator[object]:
        return iter(())
