"""ProfileMode: the older way to profile, with one report for all the functions of a mode."""

from __future__ import annotations

import atexit
import functools
from collections.abc import Callable

from theano.compile.mode import LinkerLike, Mode, OptimizerLike
from theano.compile.profile_report import grouped, memory_report, node_name, op_name, seconds_of
from theano.compile.profiling import NodeTime, ProfileStats
from theano.configdefaults import config


class ProfileMode(Mode):
    """Profiles each function compiled in it, or in a mode derived from it."""

    def __init__(self, linker: LinkerLike = None, optimizer: OptimizerLike = "default") -> None:
        super().__init__(linker, optimizer)
        self.profiles: list[ProfileStats] = []

    def new_profile(self, name: str | None) -> ProfileStats:
        stats = ProfileStats(False, True, message=name)
        stats.records_memory |= config.ProfileMode.profile_memory
        self.profiles.append(stats)
        return stats

    def _rows(self) -> list[NodeTime]:
        return [row for stats in self.profiles for row in stats.node_times()]

    @property
    def local_time(self) -> float:
        """The time spent in thunks."""
        return seconds_of(self._rows())

    def print_summary(
        self, n_apply_to_print: int | None = None, n_ops_to_print: int | None = None
    ) -> None:
        """Print the slowest nodes and ops."""
        rows, total = self._rows(), self.local_time or 1
        print(f"ProfileMode.print_summary()\n{'-' * 27}\n")
        print(f"local_time {self.local_time:.6f} (Time spent running thunks)")
        print("Apply-wise summary: <fraction of local_time> <position> <node>")
        _print_ranking(
            grouped(rows, lambda node: node),
            _limit("n_apply_to_print", n_apply_to_print),
            total,
            lambda row: f"{row.position:<4} {node_name(row.node)}",
        )
        print("Op-wise summary: <fraction of local_time> <op>")
        _print_ranking(
            grouped(rows, op_name),
            _limit("n_ops_to_print", n_ops_to_print),
            total,
            lambda row: f"{'*' if row.in_c else ' '} {op_name(row.node)}",
        )
        print("(*) Op is running a c implementation")
        for stats in self.profiles:
            if stats.records_memory:
                print("\n".join(memory_report(stats, _limit("n_apply_to_print", n_apply_to_print))))

    def print_diff_summary(self, other: ProfileMode, **kwargs: int | None) -> None:
        """Print by how much each op takes longer here than in `other`.

        The keyword `n_ops_to_print` limits the lines; `n_apply_to_print` has no effect.
        """
        if unknown := sorted(kwargs.keys() - {"n_ops_to_print", "n_apply_to_print"}):
            raise TypeError(f"print_diff_summary does not take {', '.join(unknown)}")
        changes: dict[str, float] = {}
        for sign, mode in ((1, self), (-1, other)):
            for row in mode._rows():
                name = op_name(row.node)
                changes[name] = changes.get(name, 0) + sign * row.seconds
        print(f"ProfileMode.print_diff_summary()\n{'-' * 32}\n")
        print(f"local_time {self.local_time - other.local_time:+.6f} (Time spent running thunks)")
        print("Op-wise summary: <difference in seconds> <op>")
        ranked = sorted(changes.items(), key=lambda item: -abs(item[1]))
        for name, change in ranked[: _limit("n_ops_to_print", kwargs.get("n_ops_to_print"))]:
            print(f"    {change:+.6f}  {name}")


def _limit(flag: str, given: int | None) -> int:
    return int(getattr(config.ProfileMode, flag)) if given is None else given


def _print_ranking(
    groups: list[list[NodeTime]], limit: int, total: float, describe: Callable[[NodeTime], str]
) -> None:
    for group in groups[:limit]:
        print(f"    {seconds_of(group) / total:.3f}  {describe(group[0])}")
    if rest := groups[limit:]:
        print(f"    ... the other {len(rest)} take {sum(map(seconds_of, rest)) / total:.3f}")


@functools.cache
def named_mode() -> ProfileMode:
    """Return the mode that the name "ProfileMode" stands for, which reports when Python ends."""
    mode = ProfileMode()
    atexit.register(lambda: mode.print_summary() if mode.local_time else None)
    return mode
