"""Ways to look at a graph."""

import typing as _typing

from theano.gof.tree import debugprint as debugprint
from theano.gof.utils import on_demand as _on_demand
from theano.printing import notebook as _notebook
from theano.printing.formula import pp as pp, pprint as pprint
from theano.printing.op import Print as Print

if _typing.TYPE_CHECKING:
    from theano.printing.pictures import (
        pydotprint as pydotprint,
        pydotprint_variables as pydotprint_variables,
    )
else:
    __getattr__ = _on_demand(
        __name__, {"pydotprint": "pictures", "pydotprint_variables": "pictures"}
    )
