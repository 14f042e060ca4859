"""Typed flags, and the object that exposes them as ``theano.config``."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from theano.configsources import complain, read_settings

T = TypeVar("T")
P = ParamSpec("P")
_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off"), False
)


class ConfigParam:
    """A flag. `filter` converts a value or raises ValueError; a callable default is called once."""

    fullname = ""
    doc = ""
    val: object
    kind = "text"

    def __init__(
        self,
        default: object,
        filter: Callable[[Any], object] | None = None,
        allow_override: bool = True,
    ) -> None:
        self.default, self.filter, self.allow_override = default, filter, allow_override

    def __get__(self, instance: object, owner: type | None = None) -> object:
        return self if instance is None else self.val

    def __set__(self, instance: object, value: object) -> None:
        if not self.allow_override:
            raise AttributeError(
                f"config.{self.fullname} cannot be changed once Theano is imported; "
                "set it in THEANO_FLAGS or .theanorc"
            )
        self.val = self.convert(value)

    def convert(self, value: object, origin: str = "config") -> object:
        """Return `value` as this flag's type, or raise a ValueError that names both."""
        try:
            return self.filter(value) if self.filter else value
        except (TypeError, ValueError) as error:
            message = f"{origin}: invalid value {value!r} for {self.fullname}: {error}"
            raise ValueError(message) from None


class EnumStr(ConfigParam):
    """One of several words; the first is the default."""

    def __init__(self, default: str, *options: str, allow_override: bool = True) -> None:
        super().__init__(default, self._choose, allow_override)
        self.all = (default, *options)
        self.kind = " | ".join(self.all)

    def _choose(self, value: object) -> str:
        for option in self.all:
            if option.lower() == str(value).lower():
                return option
        raise ValueError("expected one of " + ", ".join(self.all))


class TypedParam(ConfigParam):
    """A value made by `mytype` for which `is_valid` holds."""

    def __init__(
        self,
        default: object,
        mytype: Callable[[Any], object],
        is_valid: Callable[[Any], bool] | None = None,
        allow_override: bool = True,
    ) -> None:
        super().__init__(default, self._check, allow_override)
        self.mytype, self.is_valid, self.kind = mytype, is_valid, mytype.__name__

    def _check(self, value: object) -> object:
        value = self.mytype(value)
        if self.is_valid and not self.is_valid(value):
            raise ValueError("outside the allowed values")
        return value


def boolean(value: object) -> bool:
    """Read a truth value from its usual spellings."""
    if str(value).lower() not in _BOOLEANS:
        raise ValueError("expected True or False")
    return _BOOLEANS[str(value).lower()]


def _typed(mytype: Callable[[Any], object]) -> Callable[..., TypedParam]:
    def make(
        default: object, is_valid: Callable[[Any], bool] | None = None, allow_override: bool = True
    ) -> TypedParam:
        """Return a flag of one type."""
        return TypedParam(default, mytype, is_valid, allow_override)

    return make


StrParam, IntParam = _typed(str), _typed(int)
FloatParam, BoolParam = _typed(float), _typed(boolean)


def _dotted(name: str) -> str:
    """Theano-PyMC writes ``gcc__cxxflags`` for ``gcc.cxxflags``."""
    return name.replace("__", ".")


class Section:
    """A group of flags. Each flag is a descriptor on a class made for its section."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        if not isinstance(getattr(type(self), name, None), ConfigParam):
            raise AttributeError(f"there is no configuration flag named {name!r} here")
        super().__setattr__(name, value)


class TheanoConfigParser(Section):
    """The type of ``theano.config``. Printing it lists every flag."""

    __slots__ = ()

    if TYPE_CHECKING:
        # Programs add flags of their own, so only those that build graphs are spelled out.
        floatX: str
        compat: str
        device: str
        compiledir: str
        compute_test_value: str

        def __getattr__(self, name: str) -> Any: ...

    def change_flags(self, *args: Mapping[str, object], **kwargs: Any) -> change_flags:
        """The same as ``theano.change_flags``."""
        return change_flags(*args, **kwargs)

    def add(self, name: str, doc: str, configparam: ConfigParam, in_c_key: bool = True) -> None:
        """The same as `AddConfigVar`."""
        AddConfigVar(name, doc, configparam)

    def __str__(self) -> str:
        return "\n".join(
            f"{flag.fullname} ({flag.kind})\n    Doc:  {flag.doc}\n    Value:  {flag.val}\n"
            for flag in _config_var_list
        )


config = TheanoConfigParser()
_config_var_list: list[ConfigParam] = []
_unclaimed = {_dotted(setting.key).lower(): setting for setting in read_settings()}


def AddConfigVar(
    name: str, doc: str, configparam: ConfigParam, root: Section = config, in_c_key: bool = True
) -> None:
    """Declare the flag `name` and give it the user's value, or else its default.

    `in_c_key` has no effect: compiled code is cached by its content.
    """
    name, top = _dotted(name), root
    *sections, leaf = name.split(".")
    for section in sections:
        if not hasattr(root, section):
            setattr(type(root), section, type(section, (Section,), {"__slots__": ()})())
        root = getattr(root, section)
    if hasattr(root, leaf):
        raise AttributeError(f"the flag {name} already exists")
    configparam.fullname, configparam.doc = name, doc
    setting, default = _unclaimed.pop(name.lower(), None), configparam.default
    if setting:
        configparam.val = configparam.convert(setting.value, setting.origin)
    else:
        configparam.val = configparam.convert(default() if callable(default) else default)
    setattr(type(root), leaf, configparam)
    setattr(type(top), name.replace(".", "__"), configparam)
    _config_var_list.append(configparam)


def report_unknown_settings() -> None:
    """Warn about each setting that no flag has claimed, with the likeliest spelling."""
    for setting in _unclaimed.values():
        import difflib

        names = [flag.fullname for flag in _config_var_list]
        leaf = setting.key.rpartition(".")[2].lower()
        near = [name for name in names if name.rpartition(".")[2].lower() == leaf]
        near = near or difflib.get_close_matches(setting.key, names, 1)
        hint = ""
        if near:
            section, _, key = near[0].rpartition(".")
            hint = f"; did you mean {near[0]} ({key} under [{section or 'global'}])?"
        complain(setting.origin, f"ignoring the unknown flag {setting.key}{hint}")


# The change_flags that are in force, oldest first, each with the values that it replaced.
_open_blocks: list[tuple[change_flags, dict[ConfigParam, object]]] = []
_blocks_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_blocks_lock.acquire,
        after_in_parent=_blocks_lock.release,
        after_in_child=_blocks_lock.release,
    )


class change_flags:
    """Set flags for the length of a ``with`` block or of a decorated function's call."""

    def __init__(
        self, args: Mapping[str, object] | Iterable[tuple[str, object]] = (), **kwargs: object
    ) -> None:
        flags = {flag.fullname: flag for flag in _config_var_list}
        wanted = {_dotted(name): value for name, value in dict(args, **kwargs).items()}
        for name in wanted.keys() - flags.keys():
            raise AttributeError(f"there is no configuration flag named {name!r}")
        self._values = [(flags[name], value) for name, value in wanted.items()]

    def __enter__(self) -> None:
        with _blocks_lock:
            before = {flag: flag.val for flag, _ in self._values}
            try:
                for flag, value in self._values:
                    flag.__set__(None, value)
            except BaseException:
                for flag, value in before.items():
                    flag.val = value
                raise
            _open_blocks.append((self, before))

    def __exit__(self, *exc_info: object) -> None:
        with _blocks_lock:
            own = [k for k, (block, _) in enumerate(_open_blocks) if block is self]
            if not own:  # a pymc3 model that is entered inside itself leaves one block twice
                return
            position = own[-1]
            for flag, value in _open_blocks.pop(position)[1].items():
                # Threads may leave in any order. A later block then restores the flag for us.
                later = [before for _, before in _open_blocks[position:] if flag in before]
                if later:
                    later[0][flag] = value
                else:
                    flag.val = value

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def with_flags(*args: P.args, **kwargs: P.kwargs) -> T:
            with self:
                return function(*args, **kwargs)

        return with_flags
