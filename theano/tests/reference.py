"""Which names are public. The manual's reference lists these, and the tests ask for their texts."""

import functools
import importlib
import inspect


def is_definition(thing):
    return inspect.isclass(thing) or inspect.isroutine(thing)


def public_names(module_name):
    """Return the functions, classes, ops and types that a module offers, by name.

    Without ``__all__``, a package offers what it imports, and another module what it defines.
    """
    module = importlib.import_module(module_name)
    is_facade = hasattr(module, "__path__")
    listed = getattr(module, "__all__", ())
    hook = vars(module).get("__getattr__")
    if isinstance(hook, functools.partial):  # the old names' hook, which wraps the module's own
        hook = hook.args[-1]
    on_demand = inspect.getclosurevars(hook).nonlocals.get("homes", {}) if hook else {}
    found = {}
    for name in sorted({*dir(module), *listed, *filter(on_demand.get, on_demand)}):
        if name.startswith("_") or inspect.ismodule(thing := getattr(module, name)):
            continue
        home = getattr(thing, "__module__", None) or ""
        is_offered = is_facade or name in listed or home == module_name
        if is_offered and home.startswith("theano") and home != "theano.gof.hints":
            found[name] = thing
    return found
