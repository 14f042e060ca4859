"""Ways to look at a graph."""

from theano.gof.tree import debugprint as debugprint
from theano.gof.utils import on_demand as _on_demand
from theano.printing.formula import pp as pp, pprint as pprint
from theano.printing.op import Print as Print

__getattr__ = _on_demand(__name__, {"pydotprint": "pictures", "pydotprint_variables": "pictures"})
