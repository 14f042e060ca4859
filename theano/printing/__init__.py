"""Ways to look at a graph."""

from theano.printing.formula import pp, pprint
from theano.printing.op import Print
from theano.printing.tree import debugprint
