"""The result of ``variable == value``, which says whether they are one object."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NoReturn

_BETWEEN_INTEGERS = "add sub mul and or xor eq ne lt le gt ge".split()
_REFUSED = """
    abs array complex float floordiv getitem index invert mod neg pos pow rfloordiv rmod rpow
    rtruediv truediv
""".split()
_ADVICE = (
    "== and != tell whether two variables are the same object, so that lists and dicts can hold "
    "them. To compare their values, use tensor.eq or tensor.neq"
)


class Sameness:
    """True or false, or a count of such answers, to Python; but no number to a graph or an array.

    A plain bool would pass for the comparison of the items, and enter a graph as a constant.
    """

    __array_ufunc__ = None

    def __init__(self, value: int) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchMethod(_ADVICE)


class _NoSuchMethod(AttributeError, TypeError):
    """For ``(x == y).mean()``. It must be an AttributeError for ``hasattr`` to work."""


def _refuse(*args: object, **options: object) -> NoReturn:
    raise TypeError(_ADVICE)


def _method(name: str, reflected: bool = False) -> Callable[[Sameness, object], object]:
    function = getattr(operator, f"__{name}__")

    def method(self: Sameness, other: object) -> object:
        if not isinstance(other, (int, Sameness)):
            return NotImplemented if name in ("eq", "ne") else _refuse()
        pair = self.value, getattr(other, "value", other)
        return Sameness(function(*(pair[::-1] if reflected else pair)))

    return method


for _name in _BETWEEN_INTEGERS:
    setattr(Sameness, f"__{_name}__", _method(_name))
    if hasattr(int, f"__r{_name}__"):
        setattr(Sameness, f"__r{_name}__", _method(_name, reflected=True))
for _name in _REFUSED:
    setattr(Sameness, f"__{_name}__", _refuse)

SAME, DIFFERENT = Sameness(True), Sameness(False)
