"""The rows of the launcher's table: old code gets them, and current code does not."""
# ruff: noqa: E501

import pytest

from theano.tests.legacy.launching import launch, run_cases

PREAMBLE = """
import numpy as np, theano, theano.tensor as T
a = np.arange(6).reshape(2, 3)
def fails(f):
    try: f()
    except Exception as error: return type(error).__name__
"""
CASES = {
    "every_row_resolves": (
        """
        import importlib.util, pkgutil
        from theano.legacy import names
        for key, rows in names.REMOVED.items():
            if importlib.util.find_spec(key.split(":")[0].split(".")[0]) and "theano" not in key and ":" not in key:
                module = __import__(key, fromlist=["_"])
                for row in rows:
                    getattr(module, row)
        print("all")
        """,
        "all",
    ),
    "index": (
        "a[[slice(1), 0]] = 7; a[1.0, :1.5] += 1; print(a[[slice(None), 0]], a[[...]].ndim, a[[1]])",
        "[7 4] 2 [[4 4 5]]",
    ),
    "repr": ("print(repr(a.sum()), [a.mean()])", "15 [2.5]"),
    "bad_index": (
        "n = 0.5; print(fails(lambda: a[n]), fails(lambda: [1][n * 0]))",
        "IndexError TypeError",
    ),
    "sizes": (
        "print(np.zeros((1.0, 2)), np.ones(shape=1.0), a.reshape(6 / 2, -1).shape, np.eye(1.0), "
        "np.tile(0.5, 2.0), np.linspace(0, 1, np.sqrt(4)), np.random.randn(2.0).shape, "
        "np.random.RandomState(0).uniform(size=(2.0,)).shape, fails(lambda: np.zeros(1.5)))",
        "[[0. 0.]] [1.] (3, 2) [[1.]] [0.5 0.5] [0. 1.] (2,) (2,) TypeError",
    ),
    "one_item": (
        "b = np.ones(1); a[0, 0] = b; print(a[0, 0], float(b), int(b), '%.1f %d' % (b, b), '%d' % b)",
        "1 1.0 1 1.0 1 1",
    ),
    "conditions": (
        "e = a[:0]; print(1 if a == None else 0, 1 if a != [] else 0, 1 if e else 0, "
        "1 if e == [] else 0, 1 if a == 'all' else 0, (a == None).shape)",
        "0 1 0 1 0 (2, 3)",
    ),
    "float32_stays": (
        "f = a.astype('f'); print((f * np.sqrt(2)).dtype, (f / np.sqrt(2)).dtype, (f * a).dtype)",
        "float32 float32 float64",
    ),
    "ragged": (
        "np.save('r', [[1], [1, 2]]); print(np.load('r.npy')[1], np.array([a, a[:, :1]]).shape, "
        "np.hstack(row for row in a).shape, np.array([1], copy=False))",
        "[1, 2] (2,) (6,) [1]",
    ),
    "methods": (
        "print(np.fromstring(a.tostring(), a.dtype)[5], a.ptp(), np.fromstring('1 2', sep=' '))",
        "5 5 [1. 2.]",
    ),
    "star": ("from numpy import *\nprint(max(1, 2), Inf, zeros(1.0))", "2 inf [0.]"),
    "random": (
        "import random; print(random.sample(a[0], 3).count(1), random.randint(1., 1.), *random.Random().sample({1}, 1))",
        "1 1 1",
    ),
    "pickle": (
        """
        import pickle
        pickle.dump([theano.shared(2), np.zeros], open("f", "w"))
        x, zeros = pickle.load(open("f"))
        print(x.get_value(), zeros(1), pickle.loads(b"U\\x01\\xe9."))
        """,
        "2 [0.] é",
    ),
    "persistent": (
        """
        import io, pickle
        p = pickle.Pickler(f := io.BytesIO()); p.persistent_id = lambda x: "a" if x is a else None
        p.dump([a]); f.seek(0)
        u = pickle.Unpickler(f); u.persistent_load = str.upper
        print(u.load())
        """,
        "['A']",
    ),
    "dumps": ("import pickle; print(pickle.loads(pickle.dumps(np.ones))(1))", "[1.]"),
    "threshold": (
        "np.set_printoptions(threshold=np.nan); print('...' in str(np.ones(2000)))",
        "False",
    ),
    "climate": ("import climate; print(climate.get_logger('a').name)", "a"),
    "own_patch": (
        "import unittest.mock as m\n"
        "with m.patch('numpy.ones', 1), m.patch('numpy.NINF', 2, create=True): print(np.ones, np.NINF)\n"
        "np.rank = 3; print(np.rank, np.ones(1.0))",
        "1 -inf\n3 [1.]",
    ),
    "versions": (
        "from pkg_resources import parse_version as p\nfrom distutils.version import LooseVersion as v\n"
        "print(p('1.10.0') == p('1.10'), p('2.0.1rc1') > p('2.0'), v('1.9') < v('1.10'))",
        "True True True",
    ),
    "numpy_distutils": ("import numpy.distutils; print(np.distutils.__name__)", "numpy.distutils"),
    "imp": (
        "import imp; open('m.txt', 'w').write('x = 2 / 2; x = 1L / 1'); print(imp.load_source('m', 'm.txt').x)",
        "1",
    ),
    "pkg_resources": (
        "import pkg_resources; d = pkg_resources.get_distribution('numpy')\n"
        "print(d.version == np.__version__, np.__file__.startswith(d.location))",
        "True True",
    ),
    "assertions": (
        "import unittest; t = unittest.TestCase(); t.assert_(1); print(fails(lambda: t.assertEquals(1, 2)))",
        "AssertionError",
    ),
    "exec": (
        "def f(n):\n exec('import os.path; n = 2'); return eval('os.path.basename(\"a/b\")'), n\nprint(*f(1))",
        "b 1",
    ),
    "taken_names": (
        "def f(i, x):\n int = a[i] * x; return int\nprint(f(1, 2), f(1.0, 2.0), f([slice(1)], a[0]))",
        "[ 6  8 10] [ 6.  8. 10.] [[0 1 4]]",
    ),
    "gpu_rewrites": (
        "table = theano.gpuarray.opt.gpu_optimizer; table.remove_tags('a', 'b')\n"
        "del table.__db__['a']; print(list(table.__db__.items()))",
        "[]",
    ),
    "column": (
        "print(T.dcol()[:, None].ndim, T.dmatrix()[:, None].ndim, T.drow()[None].ndim)",
        "2 3 3",
    ),
    "boxed": ("print(np.atleast_1d(T.dmatrix().shape) == 1, np.atleast_1d(2))", "[False] [2]"),
    "mask": (
        """
        mask, flag = T.neq(T.ivector(), 0), T.eq(T.iscalar(), 0)
        print(1 if mask else 0, fails(lambda: 1 if flag else 0), fails(lambda: max(mask, mask + 1)))
        """,
        "1 TypeError TypeError",
    ),
    "reshape": (
        """
        x = T.dvector()
        with theano.change_flags(compat="1.0"):
            row = x.reshape((1, 3))
        print(row.eval({x: [1, 2]}), fails(lambda: x.reshape((1, 3)).eval({x: [1, 2]})))
        """,
        "[[1. 2.]] ValueError",
    ),
    "gpu_only_asked_for": (
        "print(theano.gpuarray.pygpu_activated, theano.gpuarray.dnn.dnn_available(), theano.config.device)",
        "False False cpu",
    ),
    "gpu_demanded": (
        """
        from theano.sandbox import cuda
        if not theano.config.device.startswith("gpu") or not cuda.dnn.dnn_available():
            raise ImportError("no cuDNN")
        x = cuda.basic_ops.gpu_contiguous(T.ones((1, 1, 2, 2)))
        print(cuda.host_from_gpu(cuda.dnn.dnn_conv(x, x)).eval().item())
        """,
        "4.0",
    ),
    "yaml": ("import yaml; print(yaml.load('a: !!python/tuple [1]'))", "{'a': (1,)}"),
    "h5py": (
        """
        import h5py
        with h5py.File("f.h5", "w") as f:
            f.attrs["b"], f.attrs["t"], f.attrs["l"], f["d"] = b"b", "t", [b"l"], 3
            print(f.attrs["b"], f.attrs.get("t"), f.attrs["l"].astype(str), f.attrs["l"].dtype, f.attrs.get("x"), f["d"].value)
        """,
        "b'b' t ['l'] |S1 None 3",
    ),
    "pandas": ("import pandas; print(pandas.DataFrame([1]).as_matrix())", "[[1]]"),
    "sklearn": (
        """
        from sklearn.cross_validation import KFold, StratifiedKFold, train_test_split
        from sklearn.externals import joblib
        from sklearn.grid_search import GridSearchCV
        joblib.dump(1, "f")
        print(KFold(4, 2)[0][1], StratifiedKFold([0, 0, 1, 1], 2)[0][1], joblib.load("f"))
        """,
        "[0 1] [0 2] 1",
    ),
    "PIL": (
        """
        from scipy.misc import imread, imresize, imsave
        imsave("f.png", a / 5.0)
        print(imread("f.png")[0], imresize(a, (4, 6)).shape, imresize(a, 200).shape)
        """,
        "[  0  51 102] (4, 6) (4, 6)",
    ),
}
NEED_A_LIBRARY = ("yaml", "h5py", "pandas", "sklearn", "PIL")


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THEANO_FLAGS", "compat=0.7,cxx=")
        return run_cases(folder, CASES, 3, PREAMBLE)


@pytest.mark.parametrize("name", CASES)
def test_old_code_keeps_its_habit(printed, name):
    if name in NEED_A_LIBRARY:
        pytest.importorskip(name)
    assert printed[name] == CASES[name][1]


LIBRARY = """
import numpy as np, theano.tensor as T
def report():
    try: np.zeros(1.0)
    except TypeError: print("refused", end=" ")
    print(hasattr(np, "float"), T.dcol()[:, None].ndim, (np.ones(1, "f") * np.sqrt(2)).dtype)
"""


def test_only_the_installed_libraries_that_require_theano_are_old(tmp_path):
    site = tmp_path / "site-packages"
    (site / "aged-1.0.dist-info").mkdir(parents=True)
    (site / "aged-1.0.dist-info" / "METADATA").write_text("Requires-Dist: Theano (>=0.7)\n")
    for name in ("aged", "current"):
        (site / f"{name}.py").write_text(LIBRARY)
    (tmp_path / "main.py").write_text(
        "import sys; sys.path.append('site-packages')\n"
        "import aged, current; aged.report(); current.report()"
    )
    done = launch(tmp_path, "main.py")
    assert done.stdout == "True 2 float32\nrefused False 3 float64\n", done.stderr


def test_a_lost_module_that_old_code_has_imported_is_whole_for_current_code(tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "current.py").write_text("from climate import get_logger")
    (tmp_path / "main.py").write_text(
        "import sys; sys.path.append('site-packages')\nimport climate, current"
    )
    done = launch(tmp_path, "main.py")
    assert done.returncode == 0, done.stderr
