"""What the writer does of its own accord."""

import functools

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.codegen import ir, printer
from theano.scalar import arithmetic, logic
from theano.tests.support import FAST, same_bits


@pytest.mark.parametrize(
    "op, length, hidden", [(logic.maximum, 3, 0), (logic.maximum, 9, 2), (arithmetic.add, 9, 0)]
)
def test_only_long_chains_of_choices_are_cut(op, length, hidden):
    w, x = ir.Writer(), ir.Var("x", "float64")
    total = functools.reduce(lambda a, _: w.compute(op, [a, x], x.dtype), range(length), x)
    w.add(ir.Return(total))
    assert printer.source(w.functions("f", [x], x.dtype)).count("- zero") == hidden


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint64", "bool"])
def test_a_cut_chain_keeps_every_number(dtype):
    numbers = [-0.0, 0.0, np.inf, -np.inf, np.nan, 1e-310, 1e-41] * (dtype[0] == "f")
    values = np.array([*numbers, 0, 1, 127] * 9, dtype)
    x, k = T.vector(dtype=dtype), T.lvector()
    chain = functools.reduce(lambda y, i: T.switch(T.eq(k, i), x[::-1], y), range(10), x)
    cases = np.arange(len(values)) % 13
    got = theano.function([x, k], chain, mode=FAST)(values, cases)
    assert same_bits(got, np.where(cases < 10, values[::-1], values))
