"""Modes, each an optimizer and a linker, and `optdb`, from which optimizers are drawn."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from theano.configdefaults import config
from theano.gof.destroyhandler import DestroyHandler
from theano.gof.fg import FunctionGraph
from theano.gof.hints import HasItems, TypeVar
from theano.gof.link import CLinker, Linker, OpWiseCLinker, PerformLinker, VM_Linker
from theano.gof.opt import MergeOptimizer, Optimizer, optimizer
from theano.gof.optdb import EquilibriumDB, Query, SequenceDB
from theano.gof.pickling import FORMAT_VERSION, check_version
from theano.gof.texts import describe

if TYPE_CHECKING:
    from theano.compile.profiling import ProfileStats

T = TypeVar("T")
#: Each is the thing itself, or its name.
ModeLike: TypeAlias = "Mode | str | None"
LinkerLike: TypeAlias = Linker | str | None
OptimizerLike: TypeAlias = Optimizer | Query | str | None

predefined_linkers: dict[str, Linker] = {
    "py": PerformLinker(),
    "c": CLinker(),
    "c|py": OpWiseCLinker(),
    "c|py_nogc": OpWiseCLinker(allow_gc=False),
    "vm": VM_Linker(),
    "vm_nogc": VM_Linker(allow_gc=False),
    "cvm": VM_Linker(use_cloop=True),
    "cvm_nogc": VM_Linker(use_cloop=True, allow_gc=False),
}

_QUERIES: dict[str | None, Query] = {
    None: Query([]),
    "None": Query([]),
    "merge": Query(["merge"]),
    "fast_compile": Query(["fast_compile"]),
    "fast_run": Query(["fast_run"]),
    "stabilize": Query(["fast_run"], position_cutoff=1.6),
    "o1": Query(["fast_compile"]),
    "o2": Query(["fast_compile", "fusion"]),
    "o3": Query(["fast_run"], exclude=["inplace"]),
    "o4": Query(["fast_run"]),
}
predefined_optimizers: dict[str | None, Query | Optimizer] = dict(_QUERIES)
OPT_NONE, OPT_MERGE, OPT_FAST_COMPILE, OPT_FAST_RUN, OPT_STABILIZE, OPT_O2, OPT_O3 = (
    _QUERIES[name] for name in "None merge fast_compile fast_run stabilize o2 o3".split()
)
OPT_FAST_RUN_STABLE, OPT_UNSAFE = OPT_FAST_RUN, OPT_O3.including("unsafe")
describe(OPT_NONE, "Selects no rewrites.")
describe(OPT_MERGE, "Selects only the merging of equal nodes.")
describe(OPT_FAST_COMPILE, "Selects merging, the folding of constants, and some stable forms.")
describe(OPT_O2, "Selects the rewrites of `OPT_FAST_COMPILE`, and fusion.")
describe(OPT_STABILIZE, "Selects the rewrites up to the stage ``stabilize``.")
describe(OPT_O3, "Selects the rewrites of `OPT_FAST_RUN`, but for working in place.")
describe(OPT_FAST_RUN, "Selects the rewrites that are on by default.")
describe(OPT_UNSAFE, "Selects the rewrites of `OPT_O3`, and those that drop checks.")


@optimizer
def add_destroy_handler(fgraph: FunctionGraph) -> None:
    """From here on, rewrites may introduce ops that overwrite their inputs."""
    fgraph.attach_feature(DestroyHandler())


def _rewrite_stage() -> EquilibriumDB:
    stage = EquilibriumDB()
    stage.register("merge", MergeOptimizer(), "fast_run", "fast_compile")
    return stage


optdb = SequenceDB()
describe(optdb, "The passes of the optimizer, by position. A mode selects among them by tag.")
optdb.register("merge1", MergeOptimizer(), 0, "fast_run", "fast_compile", "merge")
optdb.register("stable_forms", EquilibriumDB(), 0.05, "fast_run", "fast_compile", "stabilize")
optdb.register("canonicalize", _rewrite_stage(), 1, "fast_run", "fast_compile")
optdb.register("stabilize", _rewrite_stage(), 1.5, "fast_run")
optdb.register("specialize", _rewrite_stage(), 2, "fast_run")
optdb.register("uncanonicalize", _rewrite_stage(), 3, "fast_run")
optdb.register("merge2", MergeOptimizer(), 49.2, "fast_run", "merge")
optdb.register("add_destroy_handler", add_destroy_handler, 49.5, "fast_run", "inplace")
optdb.register("merge3", MergeOptimizer(), 100, "fast_run", "merge")


def _look_up(table: HasItems[str | None, T], key: T | str | None, what: str) -> T:
    if not (key is None or isinstance(key, str)):
        return key
    named = dict(table.items())
    if key not in named:
        raise ValueError(f"there is no {what} named {key!r}; choose from {[k for k in named if k]}")
    return named[key]


class Mode:
    """How to compile: a `linker` and an `optimizer`, each an object or a name.

    What is not given comes from ``config``. The optimizer may also be a Query of `optdb`.
    """

    def __init__(self, linker: LinkerLike = None, optimizer: OptimizerLike = "default") -> None:
        self.provided_linker = config.linker if linker is None else linker
        self.provided_optimizer = config.optimizer if optimizer == "default" else optimizer
        self.linker = _look_up(predefined_linkers, self.provided_linker, "linker")
        self._optimizer = _look_up(predefined_optimizers, self.provided_optimizer, "optimizer")

    @property
    def optimizer(self) -> Optimizer:
        """The optimizer, with whatever `optdb` holds now."""
        given = self._optimizer
        return cast("Optimizer", optdb.query(given)) if isinstance(given, Query) else given

    def optimize(self, fgraph: FunctionGraph) -> None:
        """Optimize the graph of a function."""
        self.optimizer.optimize(fgraph)

    def new_profile(self, name: str | None) -> ProfileStats | None:
        """Return the ProfileStats for a function that asks for none, or None."""
        return None

    def selects(self, *tags: str) -> bool:
        """Tell whether this mode would run a rewrite that has `tags`."""
        return isinstance(self._optimizer, Query) and self._optimizer.selects(set(tags))

    def stopping_at(self, position: float) -> Mode:
        """Return this mode without the stages of `optdb` from `position` on."""
        return self._refined("stopping_at", position)

    def _refined(self, method: str, *arguments: object) -> Mode:
        if not isinstance(self._optimizer, Query):
            raise TypeError(f"{method} needs a mode whose optimizer is a name or a Query")
        return self.clone(optimizer=getattr(self._optimizer, method)(*arguments))

    def including(self, *tags: str) -> Mode:
        """Return this mode with the rewrites that have any of `tags`."""
        return self._refined("including", *tags)

    def excluding(self, *tags: str) -> Mode:
        """Return this mode without the rewrites that have any of `tags`."""
        return self._refined("excluding", *tags)

    def requiring(self, *tags: str) -> Mode:
        """Return this mode with only the rewrites that have all of `tags`."""
        return self._refined("requiring", *tags)

    def register(self, *optimizations: tuple[Optimizer, float]) -> Mode:
        """Return this mode with further ``(optimizer, position)`` pairs."""
        return self._refined("register", *optimizations)

    def clone(self, optimizer: OptimizerLike = "") -> Mode:
        """Return a copy of this mode, with another `optimizer` if one is given."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        Mode.__init__(
            twin, self.provided_linker, self.provided_optimizer if optimizer == "" else optimizer
        )
        return twin

    def __getstate__(self) -> tuple[object, ...]:
        return FORMAT_VERSION, {
            k: v for k, v in vars(self).items() if k not in ("linker", "_optimizer")
        }

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state[0], "Mode")
        vars(self).update(state[1])
        Mode.__init__(self, self.provided_linker, self.provided_optimizer)

    def __repr__(self) -> str:
        parts = f"linker={self.provided_linker}, optimizer={self.provided_optimizer}"
        return f"{type(self).__name__}({parts})"


FAST_COMPILE = Mode("py", "fast_compile")
FAST_RUN = Mode("cvm", "fast_run")
describe(FAST_COMPILE, "The mode that rewrites little, compiles no C, and runs each node in NumPy.")
describe(FAST_RUN, "The default mode: all the usual rewrites, and generated C.")
predefined_modes: dict[str, Mode] = {"FAST_COMPILE": FAST_COMPILE, "FAST_RUN": FAST_RUN}
# These read the flags when they are asked for, and their modules are not loaded before.
_MADE_ON_DEMAND = {
    "Mode": ("mode", "Mode"),
    "DebugMode": ("debugmode", "DebugMode"),
    "DEBUG_MODE": ("debugmode", "DebugMode"),
    "NanGuardMode": ("nanguardmode", "NanGuardMode"),
    "ProfileMode": ("profilemode", "named_mode"),
    "PROFILE_MODE": ("profilemode", "named_mode"),
}


def register_linker(name: str, linker: Linker) -> None:
    """Let `name` stand for `linker` in a Mode."""
    if predefined_linkers.setdefault(name, linker) is not linker:
        raise ValueError(f"a linker named {name!r} already exists")


def register_optimizer(name: str, opt: Optimizer | Query) -> None:
    """Let `name` stand for the optimizer or Query `opt` in a Mode."""
    if predefined_optimizers.setdefault(name, opt) is not opt:
        raise ValueError(f"an optimizer named {name!r} already exists")


def register_mode(name: str, mode: Mode) -> None:
    """Let `name` stand for `mode`."""
    if name in predefined_modes:
        raise ValueError(f"a mode named {name!r} already exists")
    predefined_modes[name] = mode


def get_mode(orig_string: ModeLike) -> Mode:
    """Return the mode of this name, or ``config.mode`` for None, refined by the flags."""
    if isinstance(orig_string, Mode):
        return orig_string
    name = config.mode if orig_string is None else orig_string
    if not isinstance(name, str):
        raise TypeError(f"a mode must be a Mode or its name, got {name!r}")
    if name in _MADE_ON_DEMAND and name not in predefined_modes:
        module, maker = _MADE_ON_DEMAND[name]
        mode: Mode = getattr(importlib.import_module(f"theano.compile.{module}"), maker)()
    else:
        # The former are listed for the sake of the message.
        known = cast("dict[str, Mode]", _MADE_ON_DEMAND) | predefined_modes
        mode = _look_up(known, name, "mode")
    for method in ("excluding", "including", "requiring"):
        if tags := getattr(config, f"optimizer_{method}"):
            mode = getattr(mode, method)(*tags.split(":"))
    return mode


def get_default_mode() -> Mode:
    """Return the mode of a function that names none."""
    return get_mode(None)
