"""The calls to which releases 0.7 and 1.0 give different answers, chosen by ``config.compat``.

Only user-facing functions ask. They bake the answer into the op that they build, so gradients
and rewrites do not depend on the flag.
"""

from __future__ import annotations

from typing import NamedTuple

from theano.configdefaults import config


class Dialect(NamedTuple):
    """One release's answers."""

    truth_dtype: str  # of comparisons, isnan, isinf, all and any
    bool_data_dtype: str  # of a constant made from NumPy booleans
    round_mode: str
    narrow_arange: bool  # arange of integers has its arguments' dtype, not int64
    rounding_keeps_integers: bool  # ceil, floor and trunc
    var_positionals: tuple[str, ...]  # the arguments of var and std after the axis
    names_statistics: bool  # the results of mean and var get a name
    counts_normal_streams: bool  # MRG fits its streams to the size of normal, and to NumPy integers
    svd_always_lists: bool  # also when it gives the singular values alone
    conv_hints_broadcast: bool  # an axis of conv2d's result that the shape hints show to be 1
    node_id: str  # in debugprint


DIALECTS = {
    "0.7": Dialect(
        truth_dtype="int8",
        bool_data_dtype="uint8",
        round_mode="half_away_from_zero",
        narrow_arange=True,
        rounding_keeps_integers=True,
        var_positionals=("keepdims",),
        names_statistics=False,
        counts_normal_streams=True,
        svd_always_lists=True,
        conv_hints_broadcast=True,
        node_id="[@{}]",
    ),
    "1.0": Dialect(
        truth_dtype="bool",
        bool_data_dtype="bool",
        round_mode="half_to_even",
        narrow_arange=False,
        rounding_keeps_integers=False,
        var_positionals=("ddof", "keepdims", "corrected"),
        names_statistics=True,
        counts_normal_streams=False,
        svd_always_lists=False,
        conv_hints_broadcast=False,
        node_id="[id {}]",
    ),
}


def dialect() -> Dialect:
    """Return the answers of the release that ``config.compat`` names now."""
    return DIALECTS[config.compat]
