"""The check of the layers finds each kind of fault that it promises to."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / ".ci" / "layers.py"
pytestmark = pytest.mark.skipif(not SCRIPT.exists(), reason="needs a checkout")

SOUND = {
    "gof/__init__.py": "from theano.gof.link import Linker\nLink = Linker",
    "gof/graph.py": "if TYPE_CHECKING:\n    from theano.gof.op import Op",
    "gof/op.py": "from theano.gof import graph",
    "gof/link.py": "from .op import Op",
    "gpu/ops.py": "from theano.gof import Linker",
    "legacy/paths.py": "",
    "native/a.h": "#ifndef A_H\nint a(void), b(void);\nstatic inline int c(void) { return a(); }",
    "native/a.c": '#include "a.h"\nint a(void)\n{\n    return b();\n}',
    "native/b.c": '#include "a.h"\nint b(void) { return 0; } /* not a() */',
}


def problems(folder, changes):
    for name, text in {**SOUND, **changes}.items():
        (folder / "theano" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "theano" / name).write_text(text + "\n")
    return runpy.run_path(str(SCRIPT))["problems"](folder)


def test_a_sound_tree_passes(tmp_path):
    assert problems(tmp_path, {}) == []


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("gof/fg.py", "def f():\n    import theano.gpu.ops", "fg.py:2: layer 2 may not import"),
        ("gof/fg.py", "import_module('theano.gpu.ops')", "layer 2 may not import"),
        ("gof/fg.py", "from theano.gof import Linker", "may not import theano.gof, of layer 3"),
        ("gof/graph.py", "def f():\n    from theano.gof.op import Op", "a cycle"),
        ("gof/__init__.py", "from theano.gof import op\nop.x = 1", "may only re-export"),
        ("gof/__init__.py", "x = f()", "may only re-export"),
        ("gpu/__init__.py", "from theano.legacy import paths", "may not import theano.legacy"),
        ("stray.py", "", "in no layer"),
        ("native/b.c", '#include "a.h"\nint b(void) { return a(); }', "a cycle"),
        ("native/b.c", '#include "a.h"\nint b(void) { return c(); }', "a cycle"),
        ("native/a.h", '#include "b.c"', "a cycle"),
    ],
)
def test_faults_are_found(tmp_path, name, text, message):
    assert any(message in found for found in problems(tmp_path, {name: text}))
