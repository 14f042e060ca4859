"""Seeded random graphs, on which every way of running must agree with the graph as written.

``python -m theano.tests.random_graphs FIRST COUNT`` checks any range of seeds.
"""
