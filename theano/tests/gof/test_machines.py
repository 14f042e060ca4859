"""Compilers, disks, libraries and containers as people have them."""

import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.configdefaults import cpu_quota
from theano.native import probe

needs_gcc = pytest.mark.skipif(not (theano.config.cxx and shutil.which("g++")), reason="needs g++")
LOOP = """
    warnings.simplefilter("error")
    x = T.dvector()
    print(theano.function([x], T.sin(x) * 2 + T.erf(x) + 1)(np.zeros(99)).mean())
"""


def run(script, flags):
    head = "import warnings, numpy as np, theano, theano.tensor as T\n"
    command = [sys.executable, "-c", head + textwrap.dedent(script)]
    env = {**os.environ, "THEANO_FLAGS": flags}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done


def script_at(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_clang_is_recognised_under_any_name(tmp_path):
    for cxx in ("clang++ -fPIC", script_at(tmp_path / "g++", 'exec clang++ "$@"')):
        assert run(LOOP, f"cxx={cxx},base_compiledir={tmp_path}").stdout == "1.0\n"


@needs_gcc
def test_gcc_is_recognised_under_any_name_and_asked_once(tmp_path):
    cxx = script_at(tmp_path / "clang++", f'echo >>"{tmp_path}/runs"; exec g++ "$@"')
    script = "print(theano.native.probe.facts().is_clang)"
    assert run(script, f"cxx={cxx},base_compiledir={tmp_path}").stdout == "False\n"
    (tmp_path / "runs").unlink()
    assert run(script, f"cxx={cxx},base_compiledir={tmp_path}").stdout == "False\n"
    assert not (tmp_path / "runs").exists()


@needs_gcc
def test_the_usual_compiler_is_not_asked_before_a_loop(tmp_path):
    cxx = script_at(tmp_path / "g++", f'echo "$@" >>"{tmp_path}/runs"; exec g++ "$@"')
    assert run(LOOP, f"cxx={cxx},base_compiledir={tmp_path}").stdout == "1.0\n"
    assert "-DCHOICE" not in (tmp_path / "runs").read_text()


@needs_gcc
@pytest.mark.parametrize("library", ["-lmvec", "-lgcc"])
def test_loops_compile_when_the_compiler_lacks_a_library(tmp_path, library):
    cxx = script_at(tmp_path / "g++", f'exec g++ "${{@/{library}/-labsent}}"')
    assert run(LOOP, f"cxx={cxx},base_compiledir={tmp_path}").stdout == "1.0\n"
    assert not list(tmp_path.glob("*/tmp*"))


@needs_gcc
def test_libmvec_is_used_where_there_is_one():
    listed = subprocess.check_output(["g++", "-print-file-name=libmvec.so"], text=True)
    with theano.change_flags(cxx="g++"):
        if os.path.isabs(listed) and os.uname().machine == "x86_64" and not probe.facts().is_clang:
            assert probe.facts().vector_math >= 22
        else:
            assert probe.facts().vector_math == 0


@needs_gcc
@pytest.mark.parametrize("when", ["compiling", "calling"])
@pytest.mark.parametrize("room", [0, 1000])
def test_a_full_disk_is_not_fatal(tmp_path, when, room):
    steps = [
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))",
        "f = theano.function([x], Double()(T.exp(x).sum(1)))",
    ]
    head = """
        class Double(theano.Op):
            itypes = otypes = [T.dvector]
            def perform(self, node, inputs, outputs):
                outputs[0][0] = 2 * inputs[0]
            def c_code(self, node, name, inputs, outputs, sub):
                (x,), (y,) = inputs, outputs
                return f"{y} = (PyArrayObject*)PyNumber_Add((PyObject*){x}, (PyObject*){x});"
        x = T.dmatrix()
    """
    lines = [textwrap.dedent(head), *steps[:: 1 if when == "compiling" else -1]]
    done = run(
        "\n".join([*lines, "print(f(np.zeros((3000, 3)))[0])"]),
        f"compiledir={tmp_path},second_tier=eager",
    )
    assert done.stdout == "6.0\n" and "no room to compile" in done.stderr


@pytest.mark.parametrize("cxx", ["", "/bin/false"])
def test_a_function_runs_whatever_becomes_of_the_flag_cxx(cxx, recwarn):
    x, width = T.dmatrix(), 3 + bool(cxx)
    f = theano.function([x], T.exp(3 * x).sum(1), "FAST_RUN")
    with theano.change_flags(cxx=cxx):
        assert (f(np.zeros((3000, width))) == width).all() and not recwarn


@needs_gcc
@pytest.mark.parametrize("integer, suffix", [("int", "_"), ("long", "_"), ("long", "_64_")])
def test_a_blas_may_have_integers_of_either_size(tmp_path, integer, suffix):
    source = f"""
        typedef const {integer} *I;
        void dgemv{suffix}(char *how, I m, I n, double *alpha, double *a, I lda, double *x, I dx,
                           double *beta, double *y, I dy) {{
            for (long j = 0; j < *n; j++) {{
                y[j * *dy] = 1000;
                for (long i = 0; i < *m; i++) y[j * *dy] += a[j * *lda + i] * x[i * *dx];
            }}
        }}
    """
    names = {p + name for p in "sdcz" for name in ("gemm", "gemv", "ger", "geru")} - {"dgemv"}
    source += "".join(f"void {name}{suffix}(void) {{}}" for name in names)
    command = ["g++", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "libmarked.so"]
    subprocess.run(command, input=source, text=True, check=True)
    script = "a = T.dmatrix(); print(T.dot(a, a[0]).eval({a: np.ones((2, 20))}).tolist())"
    assert run(script, f"blas.ldflags=-L{tmp_path} -lmarked").stdout == "[1020.0, 1020.0]\n"


@pytest.mark.parametrize(
    "groups, files, cores",
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "1000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, 3),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
    ],
)
def test_the_quota_of_a_container(tmp_path, groups, files, cores):
    for name, text in {**files, "groups": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(str(tmp_path / "groups"), str(tmp_path)) == cores


def test_the_quota_bounds_the_threads_unless_the_user_chooses(monkeypatch):
    monkeypatch.setattr(theano.configdefaults, "cpu_quota", lambda: 1)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert theano.configdefaults.thread_count() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert theano.configdefaults.thread_count() == 3
