"""The compiler of the extra ``compiler``, and machines that have no other."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import theano
import theano.tensor as T
from theano import configdefaults, system
from theano.gof import compiler, zig
from theano.misc import cache_tool, checkup
from theano.tests.gof.test_cc import Double, Formula
from theano.tests.gof.test_cmodule import cache  # noqa: F401
from theano.tests.scalar import accuracy
from theano.tests.support import python_nodes

LOOP = """
import numpy as np, theano, theano.tensor as T
from theano.tests.support import runs_in_c
x = T.dvector()
for y in T.sin(x) * 2 + 1, T.exp(x):
    f = theano.function([x], y)
    print(f(np.zeros(99)).mean(), all(map(runs_in_c, f.fn.thunks)))
"""


@pytest.fixture
def with_zig():
    if not configdefaults.find_program("zig"):
        pytest.skip("needs the extra 'compiler'")
    with theano.change_flags({"cxx": "zig", "gcc.cxxflags": ""}):
        yield


def run_bare(folder, script, flags=""):
    """Run `script` on a machine that has no program, and whose user has only `folder`."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "ZIG_"))}
    env |= dict.fromkeys(("PATH", "HOME", "TMPDIR", "LOCALAPPDATA"), str(folder))
    env["THEANO_FLAGS"] = f"compiledir={folder / 'cache'},{flags}"
    command = [sys.executable, "-W", "always", "-c", script]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True)


def test_it_is_found_and_leaves_only_our_libraries(with_zig, tmp_path):
    done = run_bare(tmp_path, LOOP)
    assert done.stdout == "1.0 True\n" * 2 and not done.stderr
    assert {path.suffix or path.name for path in tmp_path.rglob("*")} == {"cache", ".key", ".so"}


@pytest.mark.parametrize("flags, warnings", [("", 1), ("cxx=", 0)])
def test_without_any_compiler_one_warning_names_the_extra(tmp_path, flags, warnings):
    done = run_bare(tmp_path, "import sys; sys.modules['ziglang'] = None" + LOOP, flags)
    assert done.stdout == "1.0 False\n" * 2
    assert done.stderr.count("Warning") == done.stderr.count('install ".[compiler]"') == warnings


def test_the_check_names_it(with_zig):
    fact, cure = checkup._compiler()
    assert "Zig's clang version" in fact and not cure
    with theano.change_flags(cxx=""):
        assert ".[compiler]" in checkup._compiler().cure


@pytest.mark.parametrize("has_tools, wanted", [(True, "/usr/bin/clang++"), (False, "/env/zig")])
def test_apples_stand_ins_are_no_compilers(monkeypatch, tmp_path, has_tools, wanted):
    paths = {"clang++": "/usr/bin/clang++", "g++": "/usr/bin/g++", "zig": "/env/zig"}
    monkeypatch.setattr(configdefaults, "find_program", paths.get)
    monkeypatch.setattr(configdefaults, "_APPLE_TOOLS", [tmp_path] * has_tools)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.delenv("DEVELOPER_DIR", raising=False)
    assert configdefaults._CompilerParam().default() == wanted


class WithVectors(Formula):
    def c_headers(self):
        return ["<vector>", "<algorithm>"]


def test_users_code_needs_no_cxx_library_for_its_templates(with_zig, cache):  # noqa: F811
    x = Double()()
    code = "({{ std::vector<double> v(3, -1); v.push_back({0}); std::max(abs(v[3]), v[0]); }})"
    assert theano.function([x], WithVectors(code)(x))(-2.5) == 2.5
    with pytest.raises(compiler.CompileError, match="no_such_name"):
        theano.function([x], Formula("no_such_name")(x))
    assert not list(cache.rglob("*c++*"))
    (cache / zig.KEPT / "o").mkdir(parents=True)
    (cache / zig.KEPT / "o" / "libc++.a").touch()
    with contextlib.suppress(PermissionError):  # Windows keeps the libraries that we have loaded
        cache_tool.purge(cache)
    assert not (cache / zig.KEPT if system.IS_WINDOWS else cache).exists()


@pytest.mark.parametrize("flags", ["", *["-march=x86-64"] * system.IS_X86_64])
def test_float16_is_rounded_once(with_zig, flags):
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    steps = np.unique(halves[np.isfinite(halves)]).astype("d")
    ties = np.array([*(steps[1:] + steps[:-1]) / 2, 65520, -65520])
    h, s, d = (T.vector(dtype=f"float{bits}") for bits in (16, 32, 64))
    with theano.change_flags({"gcc.cxxflags": flags}):
        f = theano.function([h, s, d], [T.cast(h, "float64"), *(x.astype(h.dtype) for x in (s, d))])
        assert not python_nodes(f)
    with np.errstate(all="ignore"):
        values = [
            np.concatenate(
                [np.nextafter(x, x * 2), np.nextafter(x, x / 2), x, halves, [1e30, 1e-30]]
            )
            for x in (ties.astype("f"), ties)
        ]
        values = [values[0].astype("f"), np.append(values[1], [1e300, -1e-300])]
        wanted = [halves.astype("d"), *(x.astype("float16") for x in values)]
    for got, want in zip(f(halves, *values), wanted):
        assert_array_equal(got, want)
        assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_products_and_quotients(with_zig, dtype):
    x, y, large = T.vector(dtype=dtype), T.vector(dtype=dtype), np.finfo(dtype).max / 16
    f = theano.function([x, y], [x * y, x / y], "FAST_RUN")
    assert not python_nodes(f)
    numbers = [0, 1, -2j, 3 + 0.5j, 0.25 - 7j, complex(large, -large / 2), 1e-30j, np.inf, np.nan]
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.array(numbers, dtype)] * 2))
    with np.errstate(all="ignore"):
        for got, wanted in zip(f(a, b), (a * b, a / b)):
            assert_array_equal(np.isfinite(got), finite := np.isfinite(wanted))
            assert_allclose(got[finite], wanted[finite], 1e-6, np.finfo(dtype).tiny)
    assert f([1 - 1j], [0])[1] == complex(np.inf, -np.inf)


def link(folder, results, arguments):
    """Return the library that has the loops for `results`, if Zig is also given `arguments`."""
    inputs = theano.gof.graph.inputs(results)
    inputs = [var for var in inputs if not isinstance(var, theano.Constant)]
    f = theano.function(inputs, results, theano.Mode("py", "fast_run"))
    kernels = [node.op.kernel(node) for node in f.maker.fgraph.toposort()]
    kernels = [kernel for kernel in kernels if kernel]
    sources = [source.replace("KERNEL_", f"k{k}_") for k, (source, _) in enumerate(kernels)]
    (folder / "loops.c").write_text("".join([kernels[0].toolchain.preamble, *sources]))
    words, env = compiler.invocation(compiler.command(), "c", folder)
    command = [*words, "-x", "c", "loops.c", "-x", "none", *arguments(kernels[0].toolchain)]
    command += ["-o", "loops.so"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return (folder / "loops.so").read_bytes()


def every_function(x, y):
    return sum(accuracy.apply(name, x, y) for name in accuracy.FUNCTIONS) + T.gammaln(x) + T.psi(y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_loops_are_vectorised(with_zig, tmp_path, dtype):
    def strict(toolchain):
        return [word for word in toolchain.sure_arguments() if word != "-w"] + [
            "-Werror=pass-failed"
        ]

    x, y = T.vector(dtype=dtype), T.vector(dtype=dtype)
    link(tmp_path, [every_function(x, y), T.eq(T.maximum(2 * x, 0), y)], strict)
    with pytest.raises(AssertionError, match="not vectorized"):
        link(tmp_path, [T.j0(x)], strict)


@pytest.mark.skipif(system.IS_WINDOWS, reason="there Zig is started for Windows alone")
@pytest.mark.parametrize(
    "platform, processor, library",
    [
        ("darwin", "aarch64", b"/usr/lib/libSystem.B.dylib"),
        ("darwin", "x86_64", b"/usr/lib/libSystem.B.dylib"),
    ],
)
def test_loops_link_for_other_systems(
    with_zig, tmp_path, monkeypatch, platform, processor, library
):
    row = [words.replace("native", processor) for words in zig._ARGUMENTS[platform]]
    monkeypatch.setitem(zig._ARGUMENTS, sys.platform, row)
    monkeypatch.setattr(zig, "system_library", lambda name: None)
    x, y = T.dvector(), T.fvector()
    results = [every_function(x, y).astype("float16"), T.j0(x) % T.gamma(y) + T.erfcx(T.round(x))]
    for z in T.cvector(), T.zvector():
        results.append(abs(z * z[::-1] / (z + 1)) + T.angle(z))
    words = "-shared -O2 -fopenmp-simd -fno-math-errno -DUSES_FLOAT16".split()
    assert library in link(tmp_path, results, lambda _: words)
