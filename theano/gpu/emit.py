"""Writes the kernels of a Program, with the same scalar code as the loops of the CPU.

A kernel computes some steps from `sources`, the steps whose values it is given. It either stores
them, an item per thread, or folds them, with a group of threads for each result.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from theano.gof.cwriter import CWriter
from theano.gpu.drivers.base import GROUP_SIZE
from theano.scalar.base import C_TYPES, c_cast
from theano.tensor.loops.op import step_has_c
from theano.tensor.loops.program import Fold, Literal, Map, Program
from theano.tensor.loops.scalar_code import assignment, c_literal, is_builtin

_ONLY_ON_HOST = re.compile(r"__int128|\b[jy][01]\(|atan2\(0")
_ARGUMENT_BYTES = 4000


class Source(NamedTuple):
    """The values of `step`, of `dtype`: in an array, or else one for all items."""

    step: int
    dtype: str
    is_array: bool


def can_write(program: Program) -> bool:
    """Tell whether a device can run `program`."""
    steps = program.steps
    operands = (
        len(program.loads()) + len(program.stores) + sum(isinstance(step, Fold) for step in steps)
    )
    if operands * (2 + program.depth) * 8 > _ARGUMENT_BYTES or any(
        "complex" in step.dtype for step in steps
    ):
        return False
    computed = [k for k, step in enumerate(steps) if isinstance(step, (Map, Fold))]
    if not all(is_builtin(steps[k].op) and step_has_c(steps, steps[k]) for k in computed):
        return False
    return not any(
        _ONLY_ON_HOST.search(_statement(steps, k)) for k in computed if isinstance(steps[k], Map)
    )


def _statement(steps: Sequence[Any], k: int) -> str:
    step, declaration = steps[k], f"{C_TYPES[steps[k].dtype]} v{k}"
    if isinstance(step, Literal):
        return f"{declaration} = {_literal(step.value())};"
    code = assignment(
        step.op,
        f"v{k}",
        [f"v{a}" for a in step.args],
        [steps[a].dtype for a in step.args],
        step.dtype,
        "",
    )
    return f"{declaration}; {code}" + f" v{k} = round_half(v{k});" * (step.dtype == "float16")


def _literal(value: Any) -> str:
    return c_literal(value).replace("ULL", "UL")


def needed(steps: Sequence[Any], results: Sequence[int], given: Any) -> list[int]:
    """Return, in order, the steps that `results` need, up to and including those `given`."""
    found = set(results)
    for k in reversed(range(len(steps))):
        if k in found and k not in given:
            found.update(getattr(steps[k], "args", ()))
    return sorted(found)


def _array(name: str, depth: int) -> str:
    return ", ".join([f"ARRAY({name})", *(f"npy_int64 {name}_{d}" for d in range(depth))])


def _item(name: str, depth: int) -> str:
    return f"AT({name}, {' + '.join(f'i{d} * {name}_{d}' for d in range(depth)) or 0})"


def _stored(dtype: str, address: str, value: str) -> str:
    return (
        f"store_half({address}, {value});"
        if dtype == "float16"
        else f"*(GLOBAL {C_TYPES[dtype]} *){address} = {value};"
    )


def _head(depth: int, sources: Sequence[Source], outputs: int, more: str) -> str:
    parameters = [
        _array(f"in{s.step}", depth) if s.is_array else f"{C_TYPES[s.dtype]} in{s.step}"
        for s in sources
    ]
    parameters += [
        *(_array(f"out{k}", depth) for k in range(outputs)),
        *(f"npy_int64 n{d}" for d in range(depth)),
    ]
    return f"KERNEL run({', '.join([*parameters, more, 'ARRAY(status)'])})"


def _write_indices(w: CWriter, flat: str, axes: Sequence[int]) -> None:
    for d in reversed(axes[1:]):
        w.line(f"npy_int64 i{d} = {flat} % n{d}; {flat} /= n{d};")
    w.line(f"npy_int64 i{axes[0]} = {flat};" if axes else "")


def _write_steps(
    w: CWriter, steps: Sequence[Any], depth: int, sources: Sequence[Source], results: Sequence[int]
) -> None:
    given = {source.step: source for source in sources}
    w.line("int failed = 0;")
    for k in needed(steps, results, given):
        if k not in given:
            w.line(_statement(steps, k))
            continue
        (_, dtype, is_array), address = given[k], _item(f"in{k}", depth)
        value = (
            f"load_half({address})"
            if dtype == "float16"
            else f"*(GLOBAL {C_TYPES[dtype]} *){address}"
        )
        value = c_cast(value if is_array else f"in{k}", dtype, steps[k].dtype)
        w.line(
            f"{C_TYPES[steps[k].dtype]} v{k} = "
            f"{f'round_half({value})' if steps[k].dtype == 'float16' else value};"
        )
    w.line("if (failed) ITEMS(npy_int64, status)[0] = failed;")


@functools.lru_cache(maxsize=4096)
def map_kernel(
    steps: tuple[Any, ...], depth: int, sources: tuple[Source, ...], results: tuple[int, ...]
) -> str:
    """Return the kernel that stores the steps `results`."""
    w = CWriter()
    with (
        w.block(_head(depth, sources, len(results), "npy_int64 count")),
        w.block("FOR_EACH(item, count)"),
    ):
        w.line("npy_int64 flat = item;")
        _write_indices(w, "flat", range(depth))
        _write_steps(w, steps, depth, sources, results)
        for position, k in enumerate(results):
            w.line(_stored(steps[k].dtype, _item(f"out{position}", depth), f"v{k}"))
    return str(w)


@functools.lru_cache(maxsize=4096)
def fold_kernel(
    steps: tuple[Any, ...], depth: int, sources: tuple[Source, ...], results: tuple[int, ...]
) -> str:
    """Return the kernel for the folds `results`, all along the same axes.

    It leaves, for each result, `parts` accumulators side by side, each from one group.
    """
    w, folds = CWriter(), dict(enumerate(steps[k] for k in results))
    over = folds[0].over

    def combine(fold: Fold, total: str, item: str) -> str:
        code = assignment(fold.op, total, ["a", "b"], [fold.acc_dtype] * 2, fold.acc_dtype, "")
        return f"{{ {C_TYPES[fold.acc_dtype]} a = {total}, b = {item}; {code} }}"

    with w.block(_head(depth, sources, len(folds), "npy_int64 count, npy_int64 parts")):
        w.line("npy_int64 kept = GROUP / parts, part = GROUP % parts;")
        _write_indices(w, "kept", [d for d in range(depth) if d not in over])
        for k, fold in folds.items():
            w.line(f"SHARED {C_TYPES[fold.acc_dtype]} totals{k}[{GROUP_SIZE}];")
            w.line(f"{C_TYPES[fold.acc_dtype]} total{k} = {_literal(fold.identity())};")
        with w.block(
            "for (npy_int64 item = part * THREADS + THREAD; item < count; item += parts * THREADS)"
        ):
            w.line("npy_int64 flat = item;")
            _write_indices(w, "flat", over)
            _write_steps(w, steps, depth, sources, [fold.args[0] for fold in folds.values()])
            for k, fold in folds.items():
                w.line(
                    combine(
                        fold,
                        f"total{k}",
                        c_cast(f"v{fold.args[0]}", steps[fold.args[0]].dtype, fold.acc_dtype),
                    )
                )
        w.line(" ".join(f"totals{k}[THREAD] = total{k};" for k in folds))
        with w.block("for (npy_int64 gap = THREADS / 2; gap > 0; gap /= 2)"):
            w.line("BARRIER;")
            with w.block("if (THREAD < gap)"):
                for k, fold in folds.items():
                    w.line(combine(fold, f"totals{k}[THREAD]", f"totals{k}[THREAD + gap]"))
        with w.block("if (THREAD == 0)"):
            w.line("".join(f"npy_int64 i{d} = {'part' if d == over[0] else 0}; " for d in over))
            for k, fold in folds.items():
                w.line(_stored(fold.acc_dtype, _item(f"out{k}", depth), f"totals{k}[0]"))
    return str(w)
