import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import theano
from theano import system
from theano.gof import cmodule, compiler
from theano.tensor.loops import op as loop_op


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, in a folder whose name a shell would trip over."""
    folder = tmp_path / "a b'$c ë模"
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
    path.rename(cache.parent / "loaded")  # writing over a loaded library would crash us
    path.write_bytes(content)
    assert find_on_disk("a") is None
    build()
    assert find_on_disk("a").answer() == 42


def test_unversioned_code_is_not_kept(cache):
    build(keep=False)
    assert cmodule.find("a").answer() == 42 and find_on_disk("a") is None
    assert [path.name for path in cache.iterdir()] == [cmodule.IN_USE] * system.IS_WINDOWS


def test_code_that_others_are_using_can_be_published_again(cache):
    build()
    assert find_on_disk("a").answer() == 42
    with open(cache / "a.key"):
        build()
    assert find_on_disk("a").answer() == find_on_disk("b").answer() == 42
    assert not list(cache.glob("tmp*"))


def test_a_library_that_was_in_use_goes_with_a_later_one(cache):
    script = "from theano.tests.gof.test_cmodule import build; build(keep=False)"
    env = os.environ | {"THEANO_FLAGS": f'compiledir="{cache}"'}
    for _ in range(2):
        subprocess.run([sys.executable, "-c", script], env=env, check=True)
    assert len(list(cache.rglob("*.so"))) == system.IS_WINDOWS and not list(cache.glob("tmp*"))


def test_a_large_frame_is_reached_from_a_thread(cache):
    build("int answer(int k) { volatile char a[200000]; a[k] = 42; return a[0]; }")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(cmodule.find("a").answer, 0).result() == 42


def test_a_refusal_keeps_the_source(cache):
    with pytest.raises(compiler.CompileError, match="no_such_name"):
        build("int answer(void) { return no_such_name; }")
    assert list(cache.glob("*/*.c")) and not list(cache.glob("*.key"))


def test_a_cache_that_cannot_be_written(cache):
    cache.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="will not be kept"):
        build()
    assert cmodule.find("a").answer() == 42


@pytest.mark.skipif(system.IS_WINDOWS, reason="Windows has no such modes")
def test_a_new_cache_is_private(cache, monkeypatch):
    monkeypatch.setattr(type(theano.config).compiledir, "val", str(cache / "inner"))
    before = os.umask(0)
    try:
        build()
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (cache, cache / "inner")] == [0o700, 0o700]


def test_a_full_cache_drops_what_was_used_longest_ago(cache):
    used = cmodule.digest("used")
    cmodule.build([cmodule.Job("int one;", "c", compiler.base_arguments(), [used])])
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    old = [cache / f"{number:032x}.so" for number in range(20)]
    others = [cache / "picture.png", cache / "tmp_of_mine" / "notes"]
    remains = cache / "tmp12345678" / "module0.c"
    for age, path in enumerate([*old, *others, remains], 1):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bytes(100_000))
        os.utime(path, (age, age))
        os.utime(path.parent, (age, age))
    assert find_on_disk(used)
    with theano.change_flags({"cmodule.max_cache_size": 1}):
        build("char large_enough_to_start_a_trim[16384] = {1};")
    assert [path.exists() for path in old] == [False] * 13 + [True] * 7
    assert find_on_disk(used) and all(map(os.path.exists, others)) and not remains.parent.exists()


def test_another_processor_does_not_load_our_code(cache, monkeypatch):
    x, libraries = theano.tensor.dvector(), []
    for processor in ("flags: avx2", "flags: sse2", "flags: avx2"):
        monkeypatch.setattr(compiler, "_processor", lambda name=processor: name)
        loop_op._compile.cache_clear()
        for linker in ("cvm", "c"):
            assert theano.function([x], -x, theano.Mode(linker, None))([1]) == -1
        libraries.append(len(list(cache.glob("*.key"))))
    loop_op._compile.cache_clear()
    assert libraries == [2, 4, 4]
