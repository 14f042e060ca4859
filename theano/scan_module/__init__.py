"""Loops."""

from theano.scan_module import jacobians, rewrites
from theano.scan_module.arguments import until as until
from theano.scan_module.frontend import scan as scan
from theano.scan_module.op import Scan as Scan
from theano.scan_module.shorthands import (
    foldl as foldl,
    foldr as foldr,
    map as map,
    reduce as reduce,
    scan_checkpoints as scan_checkpoints,
)
from theano.scan_module.mapped import vmap as vmap
