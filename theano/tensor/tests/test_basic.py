"""The makers of test cases, under the name that programs import."""

from theano.tests.op_testers import makeBroadcastTester, makeTester, rand

__all__ = ["makeBroadcastTester", "makeTester", "rand"]
