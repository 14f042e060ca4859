"""Settings for Sphinx, and the directive that lists the flags from their own documentation."""

from __future__ import annotations

from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive, directives

import theano
from theano.configdefaults import INERT
from theano.configparser import ConfigParam, _config_var_list

project = "Theano"
release = theano.__version__
extensions = ["sphinx.ext.doctest"]
exclude_patterns = ["_build"]
html_show_copyright = False


def _facts(flag: ConfigParam) -> str:
    default = "depends on the machine" if callable(flag.default) else f"is {flag.default!r}"
    fixed = "" if flag.allow_override else " Fixed once Theano is imported."
    return f"Values: {flag.kind}. The default {default}.{fixed}"


class Flags(Directive):
    """Describes the flags that have an effect or, with ``:inert:``, names the others."""

    option_spec = {"inert": directives.flag}

    def run(self) -> list[nodes.Node]:
        inert = "inert" in self.options
        flags = [flag for flag in _config_var_list if (flag.doc == INERT) == inert]
        if inert:
            return [nodes.paragraph(text=", ".join(sorted(flag.fullname for flag in flags)) + ".")]
        listing = nodes.definition_list()
        for flag in flags:
            term = nodes.term("", "", nodes.literal(text=flag.fullname))
            text = nodes.paragraph(text=f"{flag.doc} {_facts(flag)}")
            listing += nodes.definition_list_item("", term, nodes.definition("", text))
        return [listing]


def setup(app: Any) -> None:
    """Register the directive."""
    app.add_directive("flags", Flags)
