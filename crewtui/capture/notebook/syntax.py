"""IPython's syntax, turned into Python line for line, so that an error's line number is the one in the cell."""

from __future__ import annotations

import ast
import linecache
import re
import textwrap

from ...wire.errors import Refusal

_CELL_MAGIC = re.compile(r"\s*%%(\w+)[ \t]*(.*)\n?")
_AROUND_PYTHON = ("time", "timeit", "prun", "capture")  # what these hold is run once, as it is
_ESCAPE = re.compile(r"(?P<start>\s*(?:[\w.,()\[\] ]+=\s*)?)(?P<sign>!!?|%%?|(?=(?:pip|conda) +install ))(?P<rest>.*)")
_HELP = re.compile(r"(\s*)(?:\?\??[\w.*]*|[\w.*]+\?\??)\s*")


def parse(text: str, file: str, shown_as: str) -> ast.Module:
    """Only a line that Python rejects is rewritten, so a `%` or a `!` that begins a line of a prompt stays text."""
    lines = _without_cell_magic(textwrap.dedent(text) if text[:1] in " \t" else text).split("\n")
    while True:
        try:
            tree = ast.parse("\n".join(lines), file)
        except SyntaxError as error:
            number = error.lineno or 1
            if number > len(lines) or not _rewrite(lines, number - 1):
                raise Refusal(f"{shown_as}:{number}: {error.msg}") from None
        except ValueError as error:  # a NUL
            raise Refusal(f"{shown_as}: {error}") from None
        else:
            linecache.cache[file] = len(text), None, [f"{line}\n" for line in lines], file  # for tracebacks
            return tree


def _without_cell_magic(text: str) -> str:
    if not (magic := _CELL_MAGIC.match(text)):
        return text
    blank, body = "\n" * magic[0].count("\n"), text[magic.end() :]
    if magic[1] in _AROUND_PYTHON:
        return blank + _without_cell_magic(body)
    return f"get_ipython().run_cell_magic({magic[1]!r}, {magic[2].strip()!r}, {body!r})"


def _rewrite(lines: list[str], index: int) -> bool:
    if asks := _HELP.fullmatch(lines[index]):
        lines[index] = f"{asks[1]}pass"
        return True
    if not (escape := _ESCAPE.fullmatch(lines[index])):
        return False
    start, sign, rest, last = escape["start"], escape["sign"], escape["rest"], index
    while rest.endswith("\\") and (last := last + 1) < len(lines):
        rest, lines[last] = f"{rest[:-1]} {lines[last]}", ""
    name, _, argument = rest.strip().partition(" ")
    if sign.startswith("!"):
        call = f"get_ipython().{'getoutput' if '=' in start or sign == '!!' else 'system'}({rest.strip()!r})"
    elif name in _AROUND_PYTHON:
        call = re.sub(r"^(-[nrp] ?\d+ +|-\w+ +)*", "", argument.strip()) or "None"
    else:
        call = f"get_ipython().run_line_magic({name!r}, {argument.strip()!r})"
    lines[index] = start + call
    return True
