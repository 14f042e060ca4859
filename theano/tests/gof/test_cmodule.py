import pytest

import theano
from theano.gof import cmodule, compiler


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, in a folder whose name a shell would trip over."""
    folder = tmp_path / "a b'$c"
    monkeypatch.setattr(type(theano.config).compiledir, "val", str(folder))
    monkeypatch.setattr(cmodule, "_by_key", {})
    monkeypatch.setattr(cmodule, "_by_digest", {})
    return folder


def build(source="int answer(void) { return 42; }", keep=True):
    cmodule.build([cmodule.Job(source, "c", compiler.base_arguments(), ["a", "b"], keep)])


def find_on_disk(key):
    cmodule._by_key.clear()
    cmodule._by_digest.clear()
    return cmodule.find(key)


def test_one_library_serves_several_keys(cache):
    build()
    assert sorted(path.suffix for path in cache.iterdir()) == [".key", ".key", ".so"]
    assert find_on_disk("a").answer() == find_on_disk("b").answer() == 42
    assert find_on_disk("c") is None


@pytest.mark.parametrize("pattern", ["*.so", "a.key"])
@pytest.mark.parametrize("content", [b"", b"\xff\0junk"])
def test_damage_costs_a_rebuild(cache, pattern, content):
    build()
    (path,) = cache.glob(pattern)
    path.unlink()  # writing over a loaded library would crash this process
    path.write_bytes(content)
    assert find_on_disk("a") is None
    build()
    assert find_on_disk("a").answer() == 42


def test_unversioned_code_is_not_kept(cache):
    build(keep=False)
    assert cmodule.find("a").answer() == 42 and not list(cache.iterdir())


def test_a_refusal_keeps_the_source(cache):
    with pytest.raises(compiler.CompileError, match="no_such_name"):
        build("int answer(void) { return no_such_name; }")
    assert list(cache.glob("*/*.c")) and not list(cache.glob("*.key"))


def test_a_cache_that_cannot_be_written(cache):
    cache.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="will not be kept"):
        build()
    assert cmodule.find("a").answer() == 42
