"""Loops."""

from theano.scan_module import rewrites
from theano.scan_module.arguments import until
from theano.scan_module.frontend import scan
from theano.scan_module.op import Scan
from theano.scan_module.shorthands import foldl, foldr, map, reduce, scan_checkpoints
