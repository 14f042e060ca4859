"""Read settings, as text, from ``.theanorc`` files and from ``THEANO_FLAGS``.

The readers forgive every form that has one plain meaning, and warn about the rest.
"""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from theano import system

QUOTES = "'\""
_KEY_AND_VALUE = re.compile(r"([\w.]+)\s*[=:]\s*(.*)")
_HEADER = re.compile(r"\[\s*([\w.]+)\s*\]")
_COMMENT = re.compile(r"""^\s*(?:[#;]|//).*|("[^"]*"|'[^']*')|\s[#;].*""")
_FLAG = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")


class Setting(NamedTuple):
    """One ``key = value`` and the place where it was read."""

    key: str
    value: str
    origin: str


class ConfigWarning(UserWarning):
    """A setting could not be understood, or has no effect."""


def complain(origin: str, problem: str) -> None:
    """Warn about something read at `origin`."""
    warnings.warn(f"{origin}: {problem}", ConfigWarning, stacklevel=2)


def unquote(text: str) -> str:
    """Strip white space and one pair of quotes that encloses the whole text."""
    text = text.strip()
    if len(text) >= 2 and text[0] in QUOTES and text.find(text[0], 1) == len(text) - 1:
        return text[1:-1]
    return text


def parse_flags(text: str, origin: str = "THEANO_FLAGS") -> Iterator[Setting]:
    """Yield the settings of a comma-separated list of ``key=value``."""
    for item in _FLAG.findall(unquote(text)):
        key, equals, value = item.partition("=")
        value = value.strip()
        if not item.strip():
            continue
        if not equals:
            complain(origin, f"ignoring {item.strip()!r}: expected key=value")
        elif value[:1] in tuple(QUOTES) and value.count(value[0]) % 2:
            complain(origin, f"ignoring {item.strip()!r}: its quote is never closed")
        else:
            yield Setting(key.strip(), unquote(value), origin)


def parse_rc(text: str, path: str) -> list[Setting]:
    """Return the settings of an INI file. Keys above any header belong to ``[global]``."""
    settings: list[Setting] = []
    section, key_indent = "global", None
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = _COMMENT.sub(lambda match: match[1] or "", raw).strip()
        if not line:
            continue
        origin, indent = f"{path}, line {number}", len(raw) - len(raw.lstrip())
        if header := _HEADER.fullmatch(line):
            section, key_indent = header[1], None
        elif pair := _KEY_AND_VALUE.fullmatch(line):
            if key_indent is not None and indent > key_indent:
                complain(origin, f"{pair[1]} is indented; reading it as a setting of its own")
            settings.append(Setting(_qualified(section, pair[1]), unquote(pair[2]), origin))
            key_indent = indent
        elif key_indent is not None and indent > key_indent:
            settings[-1] = settings[-1]._replace(value=f"{settings[-1].value} {line}".strip())
        else:
            complain(origin, f"ignoring '{line}': expected [section] or key = value")
    return settings


def _qualified(section: str, key: str) -> str:
    if section.lower() == "global" or key.lower().startswith(section.lower() + "."):
        return key
    return f"{section}.{key}"


def decode(data: bytes) -> str:
    """Decode a file as editors save it: UTF-8, with or without a mark, UTF-16 or UTF-32."""
    encoding = json.detect_encoding(data)
    # A path in a legacy code page keeps its bytes, which only UTF-8 can escape.
    return data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def config_paths() -> list[str]:
    """Return the files to read settings from, whether or not they exist."""
    entries = os.environ.get("THEANORC", system.CONFIG_FILES).split(os.pathsep)
    return [os.path.expanduser(entry) for entry in entries if entry]


def read_settings() -> list[Setting]:
    """Return the user's settings, from the lowest priority to the highest."""
    settings = []
    for path in config_paths():
        try:
            with open(path, "rb") as file:
                settings += parse_rc(decode(file.read()), path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            complain(path, f"cannot be read ({error.strerror})")
    return settings + list(parse_flags(os.environ.get("THEANO_FLAGS", "")))
