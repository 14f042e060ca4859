"""Settings for Sphinx, and the directives that list the flags and the names of a module."""

from __future__ import annotations

import inspect
import re
import textwrap
from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive
from sphinx.util.docutils import SphinxDirective

import theano
from theano.configparser import ConfigParam, _config_var_list
from theano.tests.reference import is_definition, public_names

project = "Theano"
release = theano.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.doctest"]
autodoc_default_options = {"members": True, "no-index": True}
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
default_role = "code"
toc_object_entries = False
exclude_patterns = ["_build"]
html_show_copyright = False
_OP_METHODS = {
    "batching_rule",
    "device_call",
    "inline",
    "kernel",
    "native_call",
    "program",
    "pullback",
}


def _facts(flag: ConfigParam) -> str:
    default = "depends on the machine" if callable(flag.default) else f"is {flag.default!r}"
    fixed = "" if flag.allow_override else " Fixed once Theano is imported."
    return f"Values: {flag.kind}. The default {default}.{fixed}"


class Flags(Directive):
    """Describes the flags."""

    def run(self) -> list[nodes.Node]:
        listing = nodes.definition_list()
        for flag in _config_var_list:
            term = nodes.term("", "", nodes.literal(text=flag.fullname))
            text = nodes.paragraph(text=f"{flag.doc} {_facts(flag)}")
            listing += nodes.definition_list_item("", term, nodes.definition("", text))
        return [listing]


def _entry(heading: str, text: str) -> str:
    return f".. py:{heading}\n   :no-index:\n\n{textwrap.indent(text, '   ')}"


def _instance_entry(name: str, thing: object) -> str:
    """Describe an op or a type. Its call is the first line of its text, or that of `make_node`."""
    text = inspect.getdoc(thing) or ""
    first, _, rest = text.partition("\n\n")
    if call := re.fullmatch(r"\w+(\(.*\))", first):
        return _entry(f"function:: {name}{call[1]}", rest)
    if isinstance(thing, theano.Op):
        parameters = inspect.signature(thing.make_node).parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        return _entry(f"function:: {name}{bare}", text)
    return _entry(f"data:: {name}", text)


class Names(SphinxDirective):
    """Describes every public name of a module. Unlike ``automodule``, it has the ops and types."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (module,) = self.arguments
        entries = [f".. automodule:: {module}\n   :no-members:", f".. currentmodule:: {module}"]
        for name, thing in public_names(module).items():
            if is_definition(thing):
                entries.append(
                    f".. auto{'class' if inspect.isclass(thing) else 'function'}:: {name}"
                )
            else:
                entries.append(_instance_entry(name, thing))
        return self.parse_text_to_nodes("\n\n".join(entries))


def _is_left_out(app: Any, what: str, name: str, thing: Any, skip: bool, options: Any) -> bool:
    """The reference lists what is ours, and not the methods that every op has."""
    function = getattr(thing, "fget", getattr(thing, "__func__", thing))
    home = getattr(function, "__module__", None) or ""
    return skip or name in _OP_METHODS or not home.startswith("theano")


def setup(app: Any) -> None:
    """Register the directives and the filter."""
    app.connect("autodoc-skip-member", _is_left_out)
    app.add_directive("flags", Flags)
    app.add_directive("names", Names)
