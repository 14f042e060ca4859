"""The stored form is frozen: see ``pickles/schema.py``."""

import copy
import pickle

import pytest

import theano
import theano.tensor as T
from theano.gof import pickling
from theano.tests.compile.pickles import schema


def faults(thing, stored):
    keys = schema.keys_of(thing)
    if isinstance(thing, type) and issubclass(thing, tuple):
        yield from ["reorders its fields"] * (keys[: len(stored)] != stored)
        yield from (
            f"{k} has no default" for k in keys[len(stored) :] if k not in thing._field_defaults
        )
        return
    added = [k for k in keys if k not in stored]
    yield from (f"{k} has no default" for k in added if not schema.is_supplied(thing, k))
    dropped = [k for k in stored if k not in keys and not k.startswith("-")]
    yield from (f"{k} is gone" for k in dropped if not hasattr(thing, k))


def test_every_stored_name_opens_with_its_keys():
    found = {name: [*faults(schema.named(name), keys)] for name, keys in schema.frozen().items()}
    assert {name: each for name, each in found.items() if each} == {}


def test_every_class_that_can_be_stored_has_a_row():
    assert schema.missing(schema.frozen()) == {}, f"run python -m {schema.__name__}"


def test_a_changed_class_is_noticed():
    stored = schema.frozen()["theano.tensor.reduce.Sum"]
    assert "acc_dtype" in stored
    assert list(faults(T.Sum, [*stored, "lanes"])) == ["lanes is gone"]
    assert list(faults(T.Sum, [k for k in stored if k != "axis"])) == ["axis has no default"]


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("thing", [T.Sum(0), T.tanh, T.fmatrix, theano.scalar.add], ids=str)
def test_an_op_or_a_type_of_a_later_format_is_refused(thing, protocol, monkeypatch):
    assert pickle.loads(pickle.dumps(thing, protocol)) == thing == copy.copy(thing)
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "FORMAT_VERSION", pickling.FORMAT_VERSION + 1)
        later = pickle.dumps(thing, protocol)
    with pytest.raises(pickle.UnpicklingError, match="later release"):
        pickle.loads(later)


class Scaled(theano.Op):
    __props__ = ("factor",)

    def __init__(self, factor):
        self.factor = factor

    def __setstate__(self, state):
        self.__init__(**state)


def test_the_state_of_a_users_op_is_left_as_it_is():
    assert vars(pickle.loads(pickle.dumps(Scaled(3)))) == {"factor": 3}
