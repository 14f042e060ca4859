"""The result of ``variable == value``, which says whether they are one object."""

from __future__ import annotations

from typing import Any, NoReturn

_REFUSED = """
    abs add array complex float floordiv getitem index int invert mod mul neg pos pow radd rfloordiv
    rmod rmul rpow rsub rtruediv sub truediv lt le gt ge
""".split()
_ADVICE = (
    "== and != tell whether two variables are the same object, so that lists and dicts can hold "
    "them. To compare their values, use tensor.eq or tensor.neq"
)


class Sameness:
    """True or false to Python's conditions and containers, but no number.

    A plain bool would pass for the comparison of the items, and enter a graph as a constant.
    """

    __array_ufunc__ = None

    def __init__(self, holds: bool) -> None:
        self.holds = holds

    def __bool__(self) -> bool:
        return self.holds

    def __eq__(self, other: object) -> Any:
        return Sameness(other == self.holds) if isinstance(other, (int, Sameness)) else False

    def __hash__(self) -> int:
        return hash(self.holds)

    def __and__(self, other: Any) -> Sameness:
        return Sameness(self.holds & _plain(other))

    def __or__(self, other: Any) -> Sameness:
        return Sameness(self.holds | _plain(other))

    __rand__, __ror__ = __and__, __or__

    def __repr__(self) -> str:
        return repr(self.holds)

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchMethod(_ADVICE)


class _NoSuchMethod(AttributeError, TypeError):
    """For ``(x == y).mean()``. It must be an AttributeError for ``hasattr`` to work."""


def _refuse(*args: Any, **options: Any) -> NoReturn:
    raise TypeError(_ADVICE)


def _plain(other: Any) -> bool:
    return bool(other) if isinstance(other, (bool, Sameness)) else _refuse()


for _name in _REFUSED:
    setattr(Sameness, f"__{_name}__", _refuse)

SAME, DIFFERENT = Sameness(True), Sameness(False)
