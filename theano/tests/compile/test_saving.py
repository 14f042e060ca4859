"""What a saved file holds, and that nothing is lost in writing and reading it."""

import copy
import gzip
import io
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import traceback
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import system
from theano.misc import pkl_utils
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams

PRIVATE = np.array([123456.789, 2.0])
OLD = Path(__file__).parent.with_name("legacy") / "parameters.pkl"
READERS = [pkl_utils.load, lambda file: pkl_utils.CompatUnpickler(file).load()]


def archived(obj, **options):
    pkl_utils.dump(obj, file := io.BytesIO(), **options)
    return file.getvalue()


def evaluated(x):
    (y := x + 1).eval({x: PRIVATE})
    return y


def drawing(streams):
    return lambda x: [rng := streams(1), rng.uniform(x.shape)]


MODELS = {
    "variable": lambda x: x,
    "tag": lambda x: x.tag,
    "function": lambda x: theano.function([x], T.exp(x) * theano.shared(2.0)),
    "optimized graph": lambda x: theano.function([x], T.exp(2 * x).sum()).maker.fgraph,
    "eval": evaluated,
    "profile": lambda x: theano.function([x], x + 1, profile=True).profile,
    "scan": lambda x: T.grad(theano.scan(lambda a, x: (a * x).sum(), x, None, x)[0].sum(), x),
    "OpFromGraph": lambda x: theano.OpFromGraph([x], [x * 2]),
    "MRG": drawing(MRG_RandomStreams),
    "RandomStreams": drawing(RandomStreams),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_holds_neither_folders_nor_test_values(name):
    x = T.dvector("x")
    x.tag.test_value = PRIVATE
    with theano.change_flags(compute_test_value="ignore"):
        model = MODELS[name](x)
    for saved in (pickle.dumps(model), archived(model)):
        assert PRIVATE[:1].tobytes() not in saved
        for folder in (Path(__file__).parent, Path(pytest.__file__).parent.parent):
            assert bytes(folder) not in saved


def test_a_copy_keeps_every_tag_and_a_pickle_the_users_own():
    x = T.dvector()
    x.tag.test_value, x.tag.mine = PRIVATE, "a/b"
    x.tag.trace = [*x.tag.trace, traceback.extract_stack()]
    assert (copy.deepcopy(x).tag.test_value == PRIVATE).all()
    assert copy.deepcopy(x).tag.trace[0] == x.tag.trace[0]
    loaded = pickle.loads(pickle.dumps(x))
    assert loaded.tag.mine == "a/b" and loaded.tag.trace[1][-1][0] == "test_saving.py"


class Parameter(T.TensorVariable):
    """As pymc3's random variables, it starts from its test value."""


def test_a_librarys_starting_point_is_kept_and_other_test_values_are_computed_again():
    start, x = Parameter(T.dscalar), T.dscalar()
    start.tag.test_value, x.tag.test_value = 2.0, PRIVATE[0]
    with theano.change_flags(compute_test_value="raise"):
        model = [start, x, (start + 1) * 3, start * x]
    saved = pickle.dumps(pickle.loads(pickle.dumps(model)))
    start, x, y, z = pickle.loads(saved)
    assert (start.tag.test_value, y.clone().tag.test_value, y.tag.test_value) == (2, 9, 9)
    assert not hasattr(x.tag, "test_value") and not hasattr(z.tag, "test_value")
    with theano.change_flags(compute_test_value="raise"):
        assert (pickle.loads(saved)[2] + 1).tag.test_value == 10
    x.tag.test_value = 5.0
    assert z.tag.test_value == 10
    pkl_utils.StripPickler(file := io.BytesIO()).dump(start)
    assert not vars(pickle.loads(file.getvalue()).tag)


def test_an_error_in_a_loaded_graph_names_the_file_and_the_line():
    x = T.dvector()
    y, line = x[5], sys._getframe().f_lineno
    with pytest.raises(IndexError, match=f'File "test_saving.py", line {line}, in test_an_error'):
        pickle.loads(pickle.dumps(theano.function([x], y)))([1])


@pytest.mark.parametrize("protocol", [0, 4])
def test_an_archive_keeps_names_as_given_and_apart(protocol):
    given = ["W", "w", "xα", "x\\u03b1", "größe", "conv 1", "W[0]", "a\nb", "pkl", "a/b", "W.npy"]
    late = ["W_2", "array_0", "_etc", "pkl_2"]
    wishes = [*given, "W", None, "/etc", "../up", "C:\\x", "\0\ud800", *late]
    variables = [theano.shared(np.full(1, k), name) for k, name in enumerate(wishes)]
    saved = archived([variables[2].get_value(borrow=True), variables], protocol=protocol)
    arrays = np.load(io.BytesIO(saved))
    found = [arrays[name.replace(os.sep, "/")][0] for name in given + late]
    assert found == [wishes.index(name) for name in given + late]
    others = [arrays[name][0] for name in ("W_3", "array_1", "_etc_2", "_up", "C:_x", "__")]
    assert others == list(range(len(given), len(given) + 6))
    loaded = pkl_utils.load(io.BytesIO(saved))[1]
    assert [(v.name, v.get_value()[0]) for v in loaded] == [(n, k) for k, n in enumerate(wishes)]


def test_a_member_whose_name_has_a_backslash_is_found_on_windows(monkeypatch):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        info = zipfile.ZipInfo()
        info.filename = "x\\u03b1"  # as other systems write it
        with archive.open(info, "w") as member:
            np.save(member, [7])
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", "\\")
        archive = zipfile.ZipFile(file)
    assert archive.namelist() == ["x/u03b1"]
    assert pkl_utils.PersistentNdarrayLoad(archive)("ndarray.x\\u03b1").tolist() == [7]


def test_arrays_of_every_layout_come_back():
    large = np.arange(600.0 * 600).reshape(600, 600)
    arrays = [large, large.T, large[::-1], large.astype(">f4"), large > 9, large.astype("M8[s]")]
    for got, want in zip(pkl_utils.load(io.BytesIO(archived(arrays))), arrays):
        assert got.dtype == want.dtype and np.array_equal(got, want)


def test_the_hooks_serve_a_pickler_of_the_users():
    class Pickler(pickle.Pickler):
        def persistent_id(self, obj):
            return hook(obj)

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        hook = pkl_utils.PersistentSharedVariableID(archive)
        Pickler(data := io.BytesIO()).dump(theano.shared(PRIVATE, "w"))
        archive.writestr("pkl", data.getvalue())
    assert (pkl_utils.load(io.BytesIO(file.getvalue())).get_value() == PRIVATE).all()


class CtrlC:
    def __reduce__(self):
        raise KeyboardInterrupt


def test_an_incomplete_archive_is_reported_as_such():
    with pytest.raises(KeyboardInterrupt):
        pkl_utils.dump([theano.shared(np.ones(3)), CtrlC()], file := io.BytesIO())
    whole = archived(theano.shared(np.ones(3)))
    for data in (file.getvalue(), whole[:100], whole[:-1], whole.replace(b"\xf0?", b"\xf1?")):
        with pytest.raises(pickle.UnpicklingError, match="incomplete"):
            pkl_utils.load(io.BytesIO(data))
    large = archived(np.ones(10**6))
    with pytest.raises(pickle.UnpicklingError, match="checksum"):
        pkl_utils.load(io.BytesIO(large[: 10**6] + b"\1" + large[10**6 + 1 :]))
    with pytest.raises(EOFError, match="cut short"):
        pkl_utils.load(io.BytesIO())


def test_a_failed_dump_leaves_the_earlier_archive_and_nothing_else(tmp_path):
    pkl_utils.dump([1], path := tmp_path / "model.zip")
    with pytest.raises(KeyboardInterrupt):
        pkl_utils.dump([np.ones(2), CtrlC()], str(path))
    assert pkl_utils.load(path) == [1] and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(system.IS_WINDOWS, reason="Windows has no limit on the size of files")
def test_a_process_killed_while_it_dumps_leaves_the_earlier_archive(tmp_path):
    pkl_utils.dump([1], path := tmp_path / "model.zip")
    script = """
        import resource, signal, sys, numpy
        from theano.misc import pkl_utils
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        pkl_utils.dump(numpy.ones(10**6), sys.argv[1])
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script), path])
    assert done.returncode == -signal.SIGXFSZ and pkl_utils.load(path) == [1]


@pytest.mark.skipif(system.IS_WINDOWS, reason="Windows has no such modes")
def test_a_dump_keeps_links_and_permissions(tmp_path):
    (link := tmp_path / "latest").symlink_to(path := tmp_path / "model.zip")
    (plain := tmp_path / "plain").touch()
    pkl_utils.dump(1, link)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    pkl_utils.dump(2, link)
    assert link.is_symlink() and pkl_utils.load(path) == 2 and path.stat().st_mode & 0o777 == 0o640


def test_a_dump_waits_for_a_reader(tmp_path):
    pkl_utils.dump(1, path := tmp_path / "model.zip")
    threading.Timer(0.2, open(path, "rb").close).start()
    pkl_utils.dump(2, path)
    assert pkl_utils.load(path) == 2 and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not system.IS_WINDOWS, reason="elsewhere an open file can be replaced")
def test_a_reader_that_stays_costs_neither_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "PATIENCE_SECONDS", 0.05)
    pkl_utils.dump(1, path := tmp_path / "model.zip")
    with open(path, "rb"), pytest.raises(PermissionError, match="may have open") as raised:
        pkl_utils.dump(2, path)
    assert pkl_utils.load(path) == 1
    assert pkl_utils.load(raised.value.strerror.partition("The new file is ")[2]) == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="pipes are not files here")
def test_an_archive_passes_through_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    (writer := threading.Thread(target=pkl_utils.dump, args=(PRIVATE, path))).start()
    assert (pkl_utils.load(path) == PRIVATE).all() and path.is_fifo()
    writer.join()


def test_archives_follow_one_another_in_a_file():
    file = io.BytesIO(pickle.dumps(0))
    file.seek(0, io.SEEK_END)
    for k in (1, 2, 3):
        pkl_utils.dump(np.array(k), file)
    file.seek(0)
    assert [pkl_utils.load(file) for _ in range(4)] == [0, 1, 2, 3] and not file.read()


class Counting(io.BytesIO):
    total = 0

    def read(self, *size):
        data = super().read(*size)
        self.total += len(data)
        return data


class Pipe(io.BytesIO):
    seek = tell = None

    def seekable(self):
        return False


@pytest.mark.parametrize("read", READERS)
def test_successive_pickles_are_read_in_linear_time(read):
    ours = [pickle.dumps(theano.shared(np.full(5000, k), "s")) for k in range(50)]
    data = b"".join(ours) + OLD.read_bytes() * 50
    packed = gzip.open(io.BytesIO(gzip.compress(data)))
    for file in (counting := Counting(data), Pipe(data), packed):
        assert [read(file).get_value()[0] for _ in range(50)] == list(range(50))
        assert [read(file)[0].name for _ in range(50)] == ["s"] * 50 and not file.read()
    assert counting.total < 2 * len(data)


@pytest.mark.parametrize("dump", [pkl_utils.dump, pickle.dump], ids=["archive", "pickle"])
def test_loading_a_model_does_not_need_twice_its_memory(tmp_path, dump):
    with open(path := tmp_path / "model", "wb") as file:
        dump([theano.shared(np.ones(2**19), f"W{k}") for k in range(8)], file)
    tracemalloc.start()
    try:
        pkl_utils.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1.2 * 8 * 8 * 2**19
    finally:
        tracemalloc.stop()
