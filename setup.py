"""Builds the native runtime. The rest of the packaging is in pyproject.toml."""

import os
from glob import glob

import numpy
from setuptools import Extension, setup

RUNTIME = Extension(
    "theano.native._runtime",
    sources=sorted(glob("theano/native/**/*.c", recursive=True)),
    depends=glob("theano/native/**/*.h", recursive=True),
    include_dirs=["theano/native", numpy.get_include()],
    extra_compile_args=[
        "-O3",
        "-g0",
        "-std=gnu11",
        "-pthread",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        *os.environ.get("THEANO_CFLAGS", "").split(),  # unlike CFLAGS, these override ours
    ],
    extra_link_args=["-pthread"],
    # Without a compiler the package still installs, and computes through NumPy.
    optional=True,
)

setup(ext_modules=[RUNTIME])
