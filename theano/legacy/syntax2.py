"""Rewrites the syntax of Python 2 as that of Python 3. Every token stays on its line."""

from __future__ import annotations

import ast
import codecs
import io
import re
from tokenize import detect_encoding

from fissix import pygram, pytree
from fissix.fixes.fix_imports import MAPPING
from fissix.pgen2 import driver, parse, token, tokenize
from fissix.pytree import Base, Leaf

#: The modules that were renamed.
MODULES: dict[str, str] = MAPPING | {"urllib2": "urllib.request", "exceptions": "builtins"}
#: A parameter that was a tuple is renamed to this and the hexadecimal form of its text.
_TUPLE = "_tuple_"
_SYMBOLS = pygram.python_symbols
_FUTURES = re.compile(r"(?m)^from +__future__ +import +(\([^)]*|(?:.*\\\n)*.*)")
_STRING = re.compile(r"""(?s)(\w*)("{3}|'{3}|["'])(.*)\2""")


def tuple_parameters(parameters: ast.arguments) -> list[tuple[str, str]]:
    """Return the name and the old text of each parameter that was a tuple."""
    names = [each.arg for each in parameters.args if each.arg.startswith(_TUPLE)]
    return [(name, bytes.fromhex(name.removeprefix(_TUPLE)).decode()) for name in names]


def _enclose(first: Base, last: Base, before: str, after: str) -> None:
    next(first.leaves()).value = before + next(first.leaves()).value
    list(last.leaves())[-1].value += after


def _string(leaf: Leaf, encoding: str, is_text: bool) -> str:
    """Return a literal in which each byte past ASCII is a surrogate, as `python2` has them."""
    prefix, quote, body = map(str, _STRING.findall(leaf.value)[0])
    prefix = prefix.lower()
    if "u" in prefix or "f" in prefix or (is_text and "b" not in prefix):
        return prefix.replace("u", "") + quote + body + quote
    if body.isascii() and not re.search(r"\\[x0-7uUN]", body):
        return prefix.replace("b", "") + quote + body + quote
    data = body.encode(encoding, "surrogateescape")
    data = data if "r" in prefix else codecs.escape_decode(data)[0]
    is_docstring = leaf.parent.type == _SYMBOLS.simple_stmt
    text = data.decode(*(encoding, "replace") if is_docstring else ("ascii", "surrogateescape"))
    return repr(text) + "\\\n''" * body.count("\n")


def _print(node: Base) -> None:
    keyword, *rest = list(node.children) or [node]
    newline = not rest or rest[-1].type != token.COMMA
    keyword.value = f"__old__.print_({newline},"
    if rest and rest[0].type == token.RIGHTSHIFT:
        rest[0].value = ""
    else:
        keyword.value += "None,"
    _enclose(node, node, "", ")")


def _statement(kind: str, node: Base) -> None:
    parts = node.children
    commas = [part for part in parts if part.type == token.COMMA]
    if kind == "print_stmt":
        _print(node)
    elif kind == "exec_stmt" and (parts[2:] or not re.fullmatch(r"\s*\(.*\)\s*", str(parts[1]))):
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
        name = _TUPLE + "".join(leaf.value for leaf in node.leaves()).encode().hex()
        for leaf in node.leaves():
            leaf.value, name = name, ""


def _parsed(source: str, filename: str, prints: bool) -> Base:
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


def modernized(source: bytes | str, filename: str) -> str:
    """Return `source` in the syntax of Python 3, or raise a SyntaxError with its file and line."""
    encoding = "utf-8"
    if isinstance(source, bytes):
        found = detect_encoding(io.BytesIO(source.decode("utf-8", "replace").encode()).readline)[0]
        source = io.TextIOWrapper(io.BytesIO(source), found, "replace").read()
        encoding = found.removesuffix("-sig")
    futures = " ".join(_FUTURES.findall(source))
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
        elif prints and node.value == "print" and node.parent.type != _SYMBOLS.print_stmt:
            _print(node)
    return str(tree)
