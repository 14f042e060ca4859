"""The rewrites of tensor graphs. Importing a module registers its rewrites in ``optdb``.

A rewrite may do what the manual lists, make a result more accurate, or zero the gradient of an
unselected branch. Otherwise, wherever the graph as written stays finite, it keeps values (up to
rounding), dtypes, shapes and errors.
"""

# Within a stage, rewrites are tried in the order in which they were registered.
# isort: off
from theano.tensor.rewrites import folding, shapes, views, fills, stability, canonizer, algebra
from theano.tensor.rewrites import extrema, slices, allocations, reshapes, joins, batches
from theano.tensor.rewrites import increments, blas, optional, fusion, inplace
