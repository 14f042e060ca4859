"""Rewrites the syntax of Python 2 as that of Python 3. Every token stays on its line."""

from __future__ import annotations

import codecs
import re
from typing import Any

from fissix import pygram, pytree
from fissix.pgen2 import driver, parse, token, tokenize

#: A parameter that was a tuple is renamed to this and the hexadecimal form of its text.
TUPLE = "_tuple_"
_STRING = re.compile(r"""(?s)(\w*)("{3}|'{3}|["'])(.*)\2""")


def _enclose(first: Any, last: Any, before: str, after: str) -> None:
    next(first.leaves()).value = before + next(first.leaves()).value
    list(last.leaves())[-1].value += after


def _string(leaf: Any, encoding: str, is_text: bool) -> str:
    """Return a literal in which each byte past ASCII is a surrogate, as `strings2` has them."""
    match: Any = _STRING.fullmatch(leaf.value)
    prefix, quote, body = match[1].lower(), match[2], match[3]
    if "u" in prefix or "f" in prefix or (is_text and "b" not in prefix):
        return prefix.replace("u", "") + quote + body + quote
    if body.isascii() and not re.search(r"\\[x0-7uUN]", body):
        return prefix.replace("b", "") + quote + body + quote
    data: Any = body.encode(encoding, "surrogateescape")
    data = data if "r" in prefix else codecs.escape_decode(data)[0]
    is_docstring = pytree.type_repr(leaf.parent.type) == "simple_stmt"
    text = (
        data.decode(encoding, "replace")
        if is_docstring
        else data.decode("ascii", "surrogateescape")
    )
    return repr(text) + "\\\n''" * body.count("\n")


def _print(node: Any) -> None:
    keyword, *rest = list(node.children) or [node]
    newline = not rest or rest[-1].type != token.COMMA
    keyword.value = f"__old__.print_({newline},"
    if rest and rest[0].type == token.RIGHTSHIFT:
        rest[0].value = ""
    else:
        keyword.value += "None,"
    _enclose(node, node, "", ")")


def _statement(kind: str, node: Any) -> None:
    parts = node.children
    commas = [part for part in parts if part.type == token.COMMA]
    if kind == "print_stmt":
        _print(node)
    elif kind == "exec_stmt" and (
        len(parts) > 2 or not re.fullmatch(r"\(.*\)", str(parts[1]).strip())
    ):
        _enclose(parts[1], node, "(", ")")
        if len(parts) > 2:
            parts[2].value = ","
    elif kind == "except_clause" and commas:
        commas[0].value = " as "
    elif kind == "raise_stmt" and commas:
        _enclose(parts[1], node, " __old__.exception(", ")")
    elif kind == "atom" and parts[0].type == token.BACKQUOTE:
        parts[0].value, parts[-1].value = " repr((", "))"
    elif kind == "testlist_safe":
        _enclose(node, node, "(", ")")
    elif kind in ("tfpdef", "vfpdef") and "fplist" not in str(pytree.type_repr(node.parent.type)):
        name = TUPLE + "".join(leaf.value for leaf in node.leaves()).encode().hex()
        for leaf in node.leaves():
            leaf.value, name = name, ""


def _parsed(source: str, filename: str, prints: bool) -> Any:
    grammar = pygram.python_grammar if prints else pygram.python_grammar_no_print_statement
    try:
        return driver.Driver(grammar, pytree.convert).parse_string(source + "\n")
    except parse.ParseError as error:
        line = error.context[1][0]
    except tokenize.TokenError as error:
        line = error.args[1][0]
    except IndentationError as error:
        line = error.lineno
    text = "".join(source.split("\n")[line - 1 : line])
    raise SyntaxError("this cannot be read as Python 2", (filename, line, None, text))


def modernized(source: str, filename: str, encoding: str) -> str:
    """Return `source` in the syntax of Python 3, or raise a SyntaxError with its file and line."""
    futures = " ".join(
        re.findall(r"(?m)^from +__future__ +import +(\([^)]*|(?:.*\\\n)*.*)", source)
    )
    prints = "print_function" not in futures
    try:
        tree = _parsed(source, filename, prints)
    except SyntaxError as error:
        try:
            tree, prints = _parsed(source, filename, False), False
        except SyntaxError:
            raise error from None
    for node in list(tree.post_order()):
        if node.children:
            _statement(str(pytree.type_repr(node.type)), node)
            continue
        node.prefix = node.prefix.expandtabs()
        if node.type == token.STRING:
            node.value = _string(node, encoding, "unicode_literals" in futures)
        elif node.type == token.NUMBER:
            node.value = re.sub(r"^0+(?=\d+$)", "0o", node.value.rstrip("lL"))
        elif node.type == token.INDENT:
            node.value = node.value.expandtabs()
        elif node.type == token.NOTEQUAL:
            node.value = "!="
        elif node.type == token.NAME and node.value in ("async", "await"):
            node.value += "_"
        elif (
            prints
            and node.value == "print"
            and node.parent.type != pygram.python_symbols.print_stmt
        ):
            _print(node)
    return str(tree)
