"""Every public name is in the manual's reference, with a text of its own."""

import collections
import copy
import importlib
import inspect
import pickle
import pydoc
import re
from pathlib import Path

import pytest

import theano
import theano.tensor as T
from theano.tests.reference import is_definition, public_names

DOC = Path(theano.__file__).parent.parent / "doc"
LISTED = [
    module
    for page in sorted(DOC.glob("api/*.rst"))
    for module in re.findall(r"^\.\. names:: (\S+)", page.read_text("utf-8"), re.MULTILINE)
]
# Old paths of what is listed, and tools for the authors of ops and for PyTensor, which their own
# pages describe.
ELSEWHERE = (
    "theano.sandbox.cuda",
    "theano.sandbox.linalg",
    "theano.gof.facts",
    "theano.tests",
    "theano.interop.pytensor",
)
needs_the_manual = pytest.mark.skipif(not (DOC / "conf.py").exists(), reason="needs doc/")


def without_own_text(things):
    """Return the names with no text, or with another's. A class may share it with one instance."""
    groups = collections.defaultdict(dict)
    for name, thing in things.items():
        groups[(thing.__doc__ or "").strip()][id(thing)] = name
    faults = []
    for text, group in groups.items():
        found = [things[name] for name in group.values()]
        classes = [type(thing) for thing in found if not is_definition(thing)]
        if not text or len([thing for thing in found if not any(thing is c for c in classes)]) > 1:
            faults += group.values()
    return faults


@pytest.mark.parametrize("module", LISTED)
def test_each_name_has_its_own_text(module):
    assert public_names(module)
    assert without_own_text(public_names(module)) == []


def test_missing_and_borrowed_texts_are_noticed():
    one, other = (T.Elemwise(op) for op in (theano.scalar.exp, theano.scalar.log))
    things = {"one": one, "other": other, "bare": lambda: None, "exp": T.exp, "alias": T.exp}
    assert without_own_text(things) == ["one", "other", "bare"]


@needs_the_manual
def test_what_the_manual_imports_is_in_the_reference():
    modules = [importlib.import_module(module) for module in LISTED]
    listed = {id(thing) for module in LISTED for thing in public_names(module).values()}
    pages = "\n".join(page.read_text("utf-8") for page in DOC.glob("*.rst"))
    imports = re.findall(r"from (theano[\w.]*) import (\w+(?:, \w+)*)", pages)
    imports += [("theano", "tensor, sparse, gradient, gof"), ("theano.tensor", "nnet, linalg")]
    missing = []
    for module, names in imports:
        for name in names.split(", "):
            if not (path := f"{module}.{name}").startswith(ELSEWHERE):
                thing = getattr(__import__(module, fromlist=[name]), name)
                is_listed = thing in modules if inspect.ismodule(thing) else id(thing) in listed
                missing += [] if is_listed else [path]
    assert missing == []


def test_no_function_of_tensors_is_left_out():
    offered = {name for name in dir(T) if name[0] != "_" and callable(getattr(T, name))}
    left_out = offered - set(public_names("theano.tensor"))
    # Old names for Python's own exceptions appear once something has asked for them.
    assert {name for name in left_out if getattr(T, name).__module__ != "builtins"} == set()


def test_help_shows_the_text_of_the_op_and_of_the_class():
    assert "exp(x)\n" in pydoc.render_doc(T.exp) and "scalar_op" not in pydoc.render_doc(T.exp)
    assert "symbolic matrix of float64" in pydoc.render_doc(T.dmatrix)
    assert "Applies `scalar_op`" in pydoc.render_doc(T.Elemwise)


@pytest.mark.parametrize("thing", [T.exp, T.dmatrix, T.slinalg.solve])
def test_a_text_is_not_stored(thing):
    assert thing.__doc__ != type(thing).__doc__ and "__doc__" not in vars(thing)
    assert thing.__doc__[:20].encode() not in pickle.dumps(thing)
    assert pickle.loads(pickle.dumps(thing)) == copy.copy(thing) == thing
