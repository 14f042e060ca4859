"""The code generator: one IR, one printer, and the schedules that decide the loops."""

from theano.codegen import tier
