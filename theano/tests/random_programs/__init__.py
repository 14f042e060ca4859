"""Random everyday expressions, whose text is evaluated both by NumPy and by Theano.

``python -m theano.tests.random_programs FIRST COUNT`` checks a range of seeds.
"""
