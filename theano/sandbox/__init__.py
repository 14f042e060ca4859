"""Modules that programs import from here: the MRG generator, and hints for linear algebra."""
