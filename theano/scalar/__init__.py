"""Operations on single numbers. ``tensor.Elemwise`` applies them to arrays."""

from theano.scalar.activations import *
from theano.scalar.arithmetic import *
from theano.scalar.base import (
    BinaryScalarOp as BinaryScalarOp,
    ScalarOp as ScalarOp,
    UnaryScalarOp as UnaryScalarOp,
)
from theano.scalar.bits import *
from theano.scalar.casts import *
from theano.scalar.complex_parts import *
from theano.scalar.composite import Composite as Composite, InRange as InRange
from theano.scalar.dtypes import *
from theano.scalar.elementary import *
from theano.scalar.logic import *
from theano.scalar.operators import (
    IntegerDivisionError as IntegerDivisionError,
    div_proxy as div_proxy,
)
from theano.scalar.special import *
from theano.scalar.types import *

bool = bool_
