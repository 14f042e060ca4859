"""Flags of neural networks that have nothing left to control."""

from theano.configdefaults import INERT, config
from theano.configparser import AddConfigVar, BoolParam, StrParam

for _name, _param in (("conv.assert_shape", BoolParam(False)), ("ctc.root", StrParam(""))):
    if not hasattr(config, _name.partition(".")[0]):
        AddConfigVar(_name, INERT, _param)
