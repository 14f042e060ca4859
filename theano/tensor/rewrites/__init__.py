"""The rewrites of tensor graphs. Importing a module registers its rewrites in ``optdb``.

Wherever the graph as written gives a finite result, a rewrite gives one that is as accurate, with
the same dtype and shape. The manual lists the exceptions.
"""

# Within a stage, rewrites are tried in the order in which they were registered.
# isort: off
from theano.tensor.rewrites import folding, shapes, views, fills, stability, cancel, canonizer
from theano.tensor.rewrites import algebra
from theano.tensor.rewrites import extrema, slices, allocations, reshapes, joins, batches
from theano.tensor.rewrites import increments, blas, optional, composites, fusion, inplace
