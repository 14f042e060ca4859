"""Symbolic lists whose items all have one type."""

from theano.typed_list import basic
from theano.typed_list.basic import *
from theano.typed_list.type import TypedListType as TypedListType
