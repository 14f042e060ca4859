"""The random streams of MRG."""

from theano.gof.utils import on_demand as _on_demand

__getattr__ = _on_demand(__name__, {"multinomial": "", "rng_mrg": ""})
