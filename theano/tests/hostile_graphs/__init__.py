"""Random graphs at the values that training reaches, judged against mpmath.

``python -m theano.tests.hostile_graphs FIRST COUNT`` checks ten graphs for each seed.
"""
