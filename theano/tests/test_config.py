import os
import subprocess
import sys

import pytest

import theano
from theano import config
from theano.configsources import ConfigWarning, decode, parse_flags, parse_rc


def pairs(settings):
    return [(setting.key, setting.value) for setting in settings]


def start(code, **environment):
    environment = {**os.environ, "THEANORC": "", "THEANO_FLAGS": "", **environment}
    command = [sys.executable, "-c", f"from theano import config; {code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("", []),
        (" a = 1 , b.c=2,", [("a", "1"), ("b.c", "2")]),
        ("a='x,y',b=", [("a", "x,y"), ("b", "")]),
        ('"a=1,b=-march=x"', [("a", "1"), ("b", "-march=x")]),
    ],
)
def test_flags_are_split(text, wanted):
    assert pairs(parse_flags(text)) == wanted


@pytest.mark.parametrize("text", ["floatX", "a='x"])
def test_unreadable_flags_warn(text):
    with pytest.warns(ConfigWarning, match="THEANO_FLAGS"):
        assert pairs(parse_flags(text)) == []


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, end):
    lines = ["a: é # why", "; note", "[gcc]", "cxxflags = -x", "  -y", "[Global]", "b = '#1%'"]
    settings = parse_rc(decode(end.join(lines).encode(encoding)), "rc")
    assert pairs(settings) == [("a", "é"), ("gcc.cxxflags", "-x -y"), ("b", "#1%")]


def test_stray_bytes_spoil_nothing_else():
    path = b"/home/andr\xe9"
    (setting,) = parse_rc(decode(b"a = " + path), "rc")
    assert setting.value.encode("utf-8", "surrogateescape") == path
    assert decode("a = 1\n".encode("utf-16") + b"\n").startswith("a = 1\n")


def test_unreadable_line_is_located():
    with pytest.warns(ConfigWarning, match="rc, line 2"):
        assert pairs(parse_rc("a = 1\nnonsense", "rc")) == [("a", "1")]


def test_later_sources_win_and_unknown_flags_warn(tmp_path):
    (tmp_path / "a").write_text("floatX = float32\nlinker = py\ncompat = 1.0")
    (tmp_path / "b").write_text("linker = vm\ncompat = 1.0")
    done = start(
        "print(config.floatX, config.linker, config.compat)",
        THEANORC=os.pathsep.join(str(tmp_path / name) for name in ("a", "absent", "b")),
        THEANO_FLAGS="compat=0.7,flaotX=float16",
    )
    assert done.stdout.split() == ["float32", "vm", "0.7"]
    assert "did you mean floatX" in done.stderr


def test_bad_value_stops_the_import():
    done = start("pass", THEANO_FLAGS="floatX=double")
    assert done.returncode and "THEANO_FLAGS: invalid value 'double' for floatX" in done.stderr


def test_import_is_silent_and_light(tmp_path):
    code = "import sys, theano.tensor; assert 'scipy' not in sys.modules"
    done = start(code, THEANO_FLAGS=f"base_compiledir={tmp_path}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name, value, error",
    [
        ("floatX", "int8", ValueError),
        ("openmp", "perhaps", ValueError),
        ("openmp_elemwise_minsize", -1, ValueError),
        ("tensor.cmp_sloppy", 3, ValueError),
        ("device", "cpu", AttributeError),
        ("floatx", "float32", AttributeError),
    ],
)
def test_bad_assignments_change_nothing(name, value, error):
    before = str(config)
    with pytest.raises(error, match=name), theano.change_flags({"linker": "py", name: value}):
        pass
    assert str(config) == before


def test_misspelt_attribute():
    with pytest.raises(AttributeError, match="limt"):
        config.traceback.limt = 1


def test_change_flags_nests_and_decorates():
    @theano.change_flags({"traceback.limit": "3"}, compat=1.0)
    def nested(depth):
        return nested(depth - 1) if depth else (config.traceback.limit, config.compat)

    before = str(config)
    assert nested(2) == (3, "1.0")
    assert str(config) == before


def test_blocks_that_end_out_of_order_as_in_threads():
    before = str(config)
    first, second = theano.change_flags(linker="py", compat="1.0"), theano.change_flags(linker="vm")
    first.__enter__()
    second.__enter__()
    first.__exit__()
    during = config.linker
    second.__exit__()
    assert during == "vm" and str(config) == before
