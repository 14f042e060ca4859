"""A graph as a web page to explore."""

from theano.d3viz import formatting
from theano.d3viz.d3viz import d3viz as d3viz, d3write as d3write
