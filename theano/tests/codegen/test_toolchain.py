"""What GCC makes of generated loops."""

import subprocess

import pytest

import theano
import theano.tensor as T
from theano.codegen import printer, toolchain
from theano.tensor.loops import op

pytestmark = pytest.mark.skipif(not op.can_generate(), reason="needs a compiler")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_clipped_cross_entropy_runs_in_vectors(monkeypatch, tmp_path, dtype):
    chain = toolchain.builtin_toolchain(uses_float16=False)
    arguments = chain.sure_arguments()
    macros = subprocess.run(
        [*chain.command, *arguments, "-xc", "-dM", "-E", "-"],
        input="",
        text=True,
        capture_output=True,
    ).stdout
    if "__clang__" in macros or "__AVX2__" not in macros or "__SANITIZE" in macros:
        pytest.skip("the report is that of GCC, for AVX2")
    texts, source = [], printer.source
    monkeypatch.setattr(printer, "source", lambda f: texts.append(source(f)) or texts[-1])
    op._compile.cache_clear()
    x, wanted = T.matrix(dtype=dtype), T.matrix(dtype=dtype)
    cost = T.nnet.categorical_crossentropy(T.clip(T.nnet.softmax(x), 1e-7, 1 - 1e-7), wanted)
    theano.function([x, wanted], T.grad(cost.mean(), x), mode="FAST_RUN")
    text = f"{chain.preamble}\n{max(texts, key=len)}"
    (tmp_path / "loop.c").write_text(text)
    report = subprocess.run(
        [*chain.command, *arguments, "-S", "-xc", "-fopt-info-vec-optimized", "loop.c"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    loops = {line.split(":")[1] for line in report.splitlines() if "loop vectorized" in line}
    assert len(loops) == text.count("#pragma omp simd") > 0
