"""What an op can say of itself, beyond how it is computed and differentiated."""

from __future__ import annotations

from theano.gof.pickling import Stored


class Facts(Stored):
    """The questions that rewrites and back ends ask an op. Each default is the safe answer."""
