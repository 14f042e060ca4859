"""The random streams of MRG."""

import typing as _typing

from theano.gof.utils import on_demand as _on_demand

if _typing.TYPE_CHECKING:
    from theano.sandbox import multinomial, rng_mrg
else:
    __getattr__ = _on_demand(__name__, {"multinomial": "", "rng_mrg": ""})
