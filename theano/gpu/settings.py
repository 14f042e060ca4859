"""The flags that decide how a device multiplies and convolves, as they were at compile time."""

from __future__ import annotations

from typing import NamedTuple

from theano.compile.mode import Mode
from theano.configdefaults import config

#: The ways to convolve, and whether FAST_RUN may use them without being asked.
_CONV_TAGS = {"conv_dnn": True, "conv_gemm": True, "conv_fft": False, "conv_meta": False}


class Settings(NamedTuple):
    """`methods` are tags of the mode, and `algorithms` are cuDNN's for the three directions."""

    tf32: bool
    methods: tuple[str, ...]
    algorithms: tuple[str, str, str]
    precision: str
    determinism: str


def settings_of(mode: Mode | None) -> Settings:
    """Return the settings of a function that is compiled now."""
    conv = config.dnn.conv
    methods = [
        tag
        for tag, usual in _CONV_TAGS.items()
        if (mode.selects(tag, *["fast_run"] * usual) if mode else usual)
    ]
    algorithms = conv.algo_fwd, conv.algo_bwd_data, conv.algo_bwd_filter
    return Settings(
        config.cuda.tf32, tuple(methods), algorithms, conv.precision, config.deterministic
    )
