"""Settings for Sphinx, and the directive that lists the flags from their own documentation."""

from __future__ import annotations

from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive

import theano
from theano.configparser import ConfigParam, _config_var_list

project = "Theano"
release = theano.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.doctest"]
autodoc_default_options = {"members": True, "imported-members": True, "no-index": True}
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


def _is_left_out(app: Any, what: str, name: str, thing: Any, skip: bool, options: Any) -> bool:
    """The reference lists what is ours, and not the methods that every op has."""
    function = getattr(thing, "fget", getattr(thing, "__func__", thing))
    home = getattr(function, "__module__", None) or ""
    return skip or name in _OP_METHODS or not home.startswith("theano")


def setup(app: Any) -> None:
    """Register the directive and the filter."""
    app.connect("autodoc-skip-member", _is_left_out)
    app.add_directive("flags", Flags)
