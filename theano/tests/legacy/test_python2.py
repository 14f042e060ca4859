"""Python 2 under the launcher. Each case prints what Python 2.7 prints."""
# ruff: noqa: E501

import textwrap

import pytest

from theano.tests.legacy.launching import launch, run_cases

CASES = {
    "print": ("print 1, 'a',\nprint (2, 3)\nprint\nprint('b')", "1 a (2, 3)\n\nb"),
    "print_to": ("import sys\nprint >>sys.stdout, 'a',\nprint >> sys.stdout\nprint 'b'", "a\nb"),
    "divide": ("n = 7; print n / 2, -n / 2, n / 2.0, 7 / 2", "3 -4 3.5 3"),
    "divide_in_place": (
        "class A: n = 7\na, b, n = A(), [7, 7.0], 7\n"
        "a.n /= 2; b[0] /= 2; b[1] /= 2; n /= 2\nprint a.n, b, n",
        "3 [3, 3.5] 3",
    ),
    "future": (
        "from __future__ import division, print_function\nprint(7 / 2, range(1), sep='')",
        "3.5[0]",
    ),
    "lists": (
        "d = {1: 2}\nprint range(2) + map(abs, [-1]) + zip([1], [2]) + d.keys() + d.values(), "
        "filter(str.isalpha, 'a1'), map(None, [1], [2, 3]), list(d.iteritems()), d.has_key(1)",
        "[0, 1, 1, (1, 2), 1, 2] a [(1, 2), (None, 3)] [(1, 2)] True",
    ),
    "own_names": ("def f(map, file): return map + file\nprint f(1, 2), map(abs, [-1])", "3 [1]"),
    "tokens": ("async = 010\nprint async, 5L, 1 <> 2, `'a'`, ur'\\d', 00", "8 5 True 'a' \\d 0"),
    "tabs": ("if 1:\n\tx = '''\n\t'''\n        print len(x)", "2"),
    "exceptions": (
        "try: raise KeyError, 'k'\nexcept (KeyError, IOError), e: pass\nprint e.message",
        "k",
    ),
    "tuple_parameters": (
        "def f(a, (b, (c, d))=(1, (2, 3))): return a + b + d\n"
        "print f(1), map(lambda (k, v): v / k, [(2, 5)]), [x for x in 1, 2]",
        "5 [2] [1, 2]",
    ),
    "comprehension": ("i = 9\ny = [i for i in range(3)]\nprint i, y", "2 [0, 1, 2]"),
    "round": ("print round(2.5), round(-0.5), round(2.675, 2)", "3.0 -1.0 2.67"),
    "sort": (
        "x = [1, 3, 2]; x.sort(lambda a, b: cmp(b, a))\nprint x, sorted(x, cmp=cmp, key=abs)",
        "[3, 2, 1] [1, 2, 3]",
    ),
    "classes": (
        """
        class Meta(type): tag = 'meta'
        class A(object):
            __metaclass__ = Meta
            def __iter__(self): return self
            def next(self): raise StopIteration
            def __div__(self, other): return 'div'
            def __nonzero__(self): return False
            def __eq__(self, other): return True
        class B:
            def __cmp__(self, other): return -1
        print A.tag, list(A()), A() / 2, bool(A()), len({A(): 1}), B() < B(), iter([4]).next()
        """,
        "meta [] div False 1 True 4",
    ),
    "generator": ("def g():\n yield 1\n raise StopIteration\nprint list(g())", "[1]"),
    "exec": (
        """
        open('other.py', 'w').write('y = 7 / 2')
        execfile('other.py')
        exec 'z = xrange(y)[-1]'
        d = {}
        exec 'w = 1 / 2' in d
        def f(n): return eval('n / 2 + y')
        print y, z, d['w'], f(3)
        """,
        "3 2 0 4",
    ),
    "exec_then_eval": ("def f():\n exec 'import os'; return eval('os.curdir')\nprint f()", "."),
    "byte_strings": (
        """
        # coding: utf-8
        import gzip, struct, csv, hashlib, StringIO
        for opener in open, gzip.open:
            with opener('f', 'wb') as f: f.write('à b\\n' + struct.pack('>i', 200))
            f = opener('f', 'rb')
            word = f.readline().split()[0]
            print word, len(word), len(word.decode('utf-8')), ord(word[1]), word == u'à'.encode('utf8'),
            print struct.unpack('>i', f.read(4))
        open('f', 'w').write('a,b')
        print list(csv.reader(file('f', 'rb'))), isinstance(open('f'), file), open('f').readlines()
        print StringIO.StringIO('a').read(), hashlib.md5('a').hexdigest()[:4], chr(200) == '\\xc8'
        """,
        "à 2 1 160 True (200,)\n" * 2 + "[['a', 'b']] True ['a,b']\na 0cc1 True",
    ),
    "temporary_file": (
        "import tempfile\nf = tempfile.TemporaryFile()\nprint >>f, 1\nf.seek(0)\nprint list(f)",
        "['1\\n']",
    ),
    "named_temporary_file": (
        """
        import tempfile
        with tempfile.NamedTemporaryFile() as f:
            f.write('1\\n2'); f.seek(0)
            print next(f), list(f)
        """,
        "1\n['2']",
    ),
    "libraries_read_files": (
        """
        import csv, json, zipfile
        with zipfile.ZipFile('f', 'w') as z: z.writestr('a', '')
        print zipfile.ZipFile(open('f')).namelist(),
        json.dump(1, open('f', 'wb')); open('g', 'w').write('a\\n1')
        print json.load(open('f')), list(csv.DictReader(open('g', 'rb')))
        """,
        "['a'] 1 [{'a': '1'}]",
    ),
    "own_mapping": (
        """
        class D(dict):
            def iteritems(self): yield 1, 2
            def items(self): return list(self.iteritems())
        d = D(); d.values = 3
        print d.items(), d.values, 0.1 + 0.2, 1e20
        """,
        "[(1, 2)] 3 0.3 1e+20",
    ),
    "streams": (
        """
        import codecs, subprocess, sys
        with open('f', 'w') as f: print >>codecs.getwriter('utf8')(f), u'\\xe9'
        cat = [sys.executable, '-c', 'import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())']
        print len(codecs.getreader('utf8')(open('f')).read()),
        print subprocess.check_output(cat, stdin=open('f')),
        """,
        "2 é",
    ),
    "more_files": (
        """
        import bz2, os, numpy
        with bz2.BZ2File('f', 'w') as f: f.write('[1]\\xc8')
        text = bz2.BZ2File('f').read()
        with os.fdopen(os.open('g', os.O_CREAT | os.O_WRONLY), 'w', 0) as f: f.write(text)
        print eval(text[:3]), numpy.frombuffer(open('g').read(), 'uint8')[-1]
        """,
        "[1] 200",
    ),
    "pickles": (
        """
        # coding: utf-8
        import cPickle
        cPickle.dump({'é': 1}, open('f', 'w'))
        print cPickle.load(open('f'))['é'], cPickle.loads("S'\\\\xc3\\\\xa9'\\n.") == 'é'
        """,
        "1 True",
    ),
    "names": (
        """
        import sys, string, itertools, Queue, os, types
        from urllib import urlretrieve
        reload(sys); sys.setdefaultencoding('utf8')
        print sys.maxint > 9, string.lowercase[0], list(itertools.izip('a', 'b')), long(2),
        print reduce(max, [1, 2]), isinstance('a', basestring), unicode(1), types.IntType is int,
        print 'ab'.translate(string.maketrans('a', 'c'), 'b'), (lambda: 0).func_name
        """,
        "True a [('a', 'b')] 2 2 True 1 True c <lambda>",
    ),
}


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("two"), CASES, 2)


@pytest.mark.parametrize("name", CASES)
def test_meaning_is_kept(printed, name):
    assert printed[name] == CASES[name][1]


def write(folder, **files):
    for name, text in files.items():
        path = folder / (name.replace("_in_", "/") + ".py")
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text))


def test_arrays_and_variables_of_integers_divide_as_integers(tmp_path):
    source = """
        import numpy as np, theano.tensor as T
        a = np.array([7]); a /= 2
        print a / 2, a / 2., (T.lscalar() / 2).dtype, (T.dscalar() / 2).dtype
    """
    write(tmp_path, main=source)
    assert launch(tmp_path, "main.py").stdout == "[1] [1.5] int64 float64\n"


def test_a_project_is_recognised_as_a_whole_and_is_left_untouched(tmp_path):
    write(
        tmp_path,
        main="import pkg, plain\nprint(pkg.half + pkg.random.n + plain.n)",
        plain="n = 1 / 2",
        pkg_in___init__="import random\nfrom halves import half",
        pkg_in_halves="half = 7 / 2",
        pkg_in_random="n = 10\nif 0: print n",
    )
    before = sorted(tmp_path.rglob("*"))
    for _ in ("translated", "from the cache"):
        done = launch(tmp_path, "main.py")
        assert done.stdout == "13\n" and "Python 2" in done.stderr, done.stderr
    assert sorted(tmp_path.rglob("*")) == before
    assert "SyntaxError" in launch(tmp_path, "--python", "3", "pkg/random.py").stderr


def test_a_stale_file_does_not_age_a_script_of_python_3(tmp_path):
    write(tmp_path, main="import both; print(f'{both.n}')", both="n = 1 / 2", stale="print 1")
    assert launch(tmp_path, "main.py").stdout == "0.5\n"


def test_a_traceback_shows_the_lines_of_the_user_alone(tmp_path):
    write(tmp_path, main="print '''\n\\xff'''\ndef f((a, b)):\n    print a / b\nf((1, 0))")
    lines = launch(tmp_path, "main.py", errors="replace").stderr.splitlines()
    files = [line.strip().split(", ")[:2] for line in lines if line.startswith("  File")]
    assert files == [[f'File "{tmp_path / "main.py"}"', f"line {n}"] for n in (5, 4)]
    assert "    print a / b" in lines


@pytest.mark.parametrize(
    "source",
    ["def f(x):\n  exec 'x = 1'; return x\nprint f(0)", "print 1\nTrue = 0", "print 1\n1 $"],
)
def test_what_cannot_keep_its_meaning_is_refused_with_its_line(tmp_path, source):
    write(tmp_path, main=source)
    done = launch(tmp_path, "main.py")
    assert "SyntaxError" in done.stderr and 'main.py", line 2' in done.stderr and not done.stdout
