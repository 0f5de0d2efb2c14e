"""Texts in Python: keyword arguments, entries of dicts, and constants. Nothing is imported or run."""

from __future__ import annotations

import ast
import inspect
import io
import re
import textwrap
import tokenize
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

from .literal import (
    Literal,
    LiteralError,
    indentation,
    line_around,
    patched_first,
    with_words_changed,
    wrapped,
    wrapping_width,
)

CONSTANT = "="  # the key of a text that is assigned to a name, which is then its `entry_name`

_TIDIERS: dict[str, Callable[[str], str]] = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}
_TRIMMERS: dict[str, Callable[[str], str]] = {"strip": str.strip, "lstrip": str.lstrip, "rstrip": str.rstrip}
_STRING_OR_COMMENT = re.compile(
    r"""(?P<prefix>[a-zA-Z]{0,2})(?P<quote>"{3}|'{3}|["'])(?P<text>(?:\\.|.)*?)(?P=quote)|(?P<comment>#[^\r\n]*)""",
    re.DOTALL,
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_EXPRESSION = re.compile(r"\{\{|\}\}|(\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\})")


def literals(text: str) -> list[Literal]:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)
    starts = [0, *accumulate(map(len, lines))]

    def offset(line: int | None, column: int | None) -> int:
        assert line
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    found = []
    for owner in ast.walk(_parsed(text)):
        for key, name, node in _named_values(owner):
            assert isinstance(owner, (ast.expr, ast.stmt))
            string, value = _string_in(node)
            start, end = offset(string.lineno, string.col_offset), offset(string.end_lineno, string.end_col_offset)
            entry = offset(owner.lineno, owner.col_offset), offset(owner.end_lineno, owner.end_col_offset)
            literal = Literal(
                key, value, start, end, entry, entry[0], name, is_template=isinstance(string, ast.JoinedStr)
            )
            if value is None:
                literal = replace(literal, obstacle="the program works it out", refers_to=_last_name(node))
            found.append(literal)
    return found


def _parsed(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        raise LiteralError("can't be parsed by the Python that crewtui runs on.") from None


def _named_values(node: ast.AST) -> Iterator[tuple[str, str, ast.expr]]:
    if isinstance(node, ast.Call):
        yield from ((keyword.arg, "", keyword.value) for keyword in node.keywords if keyword.arg)
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                yield key.value, "", value
    elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        yield CONSTANT, _last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target), node.value


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _string_in(node: ast.expr) -> tuple[ast.expr, str | None]:
    """The string inside any `dedent(...)` or `.strip()`, and the value of the whole."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node, node.value
    if isinstance(node, ast.JoinedStr):
        return node, "".join(map(_template_part, node.values))
    if isinstance(node, ast.Call) and not node.keywords:
        name = _last_name(node.func)
        if name in _TIDIERS and len(node.args) == 1:
            string, value = _string_in(node.args[0])
            return string, value and _TIDIERS[name](value)
        if name in _TRIMMERS and not node.args and isinstance(node.func, ast.Attribute):
            string, value = _string_in(node.func.value)
            return string, value and _TRIMMERS[name](value)
    return node, None


def _template_part(part: ast.expr) -> str:
    if not isinstance(part, ast.FormattedValue):
        return re.sub("[{}]", r"\g<0>\g<0>", str(getattr(part, "value", "")))
    conversion = f"!{chr(part.conversion)}" if part.conversion >= 0 else ""
    spec = (
        f":{''.join(map(_template_part, part.format_spec.values))}"
        if isinstance(part.format_spec, ast.JoinedStr)
        else ""
    )
    return f"{{{ast.unparse(part.value)}{conversion}{spec}}}"


def template_parts(template: str) -> tuple[list[str], list[str]]:
    """An f-string's own texts, and the {expressions} between them."""
    texts, expressions, position = [""], list[str](), 0
    for found in _EXPRESSION.finditer(template):
        texts[-1] += template[position : found.start()] + ("" if found[1] else found[0][0])
        texts, expressions = ([*texts, ""], [*expressions, found[1]]) if found[1] else (texts, expressions)
        position = found.end()
    texts[-1] += template[position:]
    return texts, expressions


def spellings(text: str, literal: Literal, value: str, newline: str) -> Iterator[str]:
    old, written = literal.value or "", text[literal.start : literal.end]
    if literal.is_template:
        _check_template(old, value)
    tokens = list(_STRING_OR_COMMENT.finditer(written))
    strings = [token for token in tokens if token["quote"]]
    prefix, quote = strings[0]["prefix"], strings[0]["quote"]
    inside = [line for line in re.split(r"[\r\n]", strings[0]["text"])[1:] if line.strip()]
    margins = [min(map(indentation, inside), key=len, default=""), ""]  # the first is right under `dedent`
    body = "".join(
        "\0" * (now.start("text") - (last.end("text") if last else 0)) + now["text"]
        for last, now in zip([None, *strings], strings, strict=False)
    )

    def escape(part: str, quote: str, margin: str, is_raw: bool = False) -> str:
        if not is_raw:
            part = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], part.replace("\\", "\\\\"))
            part = re.sub(
                quote if len(quote) == 1 else f"{quote[0]}(?={quote[:2]}|{quote[0]}?\\Z)", rf"\\{quote[0]}", part
            )
        if len(quote) == 1:
            return part.replace("\n", "\\n")
        return re.sub(r"\n(?=(\n?))", lambda found: newline + ("" if found[1] else margin), part)

    def afresh() -> Iterator[str]:
        plain = "f" if literal.is_template else ""
        if len(strings) == 1:
            own = strings[0]["text"]
            lead = re.match(r"(?:\\?\r?\n|\s)*", own)[0]  # type: ignore[index]
            trail = own[len(own.rstrip()) :]
            for margin in dict.fromkeys(margins):
                for each in dict.fromkeys([prefix, plain]):
                    yield (
                        each + quote + lead + escape(value.strip(), quote, margin, "r" in each.lower()) + trail + quote
                    )
        before = line_around(text, literal.start)[0]
        below = line_around(text, literal.start + strings[-1].start())[0]
        margin = indentation(below) if not below.strip() else " " * len(before)
        comments = "".join(token[0] + newline + margin for token in tokens if token["comment"])
        room = wrapping_width(text, literal) - len(margin) - 4
        lines = [part for line in value.splitlines(keepends=True) for part in _with_spaces(wrapped(line, room))]
        for mark in dict.fromkeys([quote[0], '"', "'"]):
            for parts in ([lines] if len(strings) > 1 else []) + [[value]]:
                yield comments + (newline + margin).join(plain + mark + escape(part, mark, "") + mark for part in parts)

    for margin in dict.fromkeys(margins):
        in_place = partial(escape, quote=quote, margin=margin, is_raw="r" in prefix.lower())
        patched = with_words_changed(written, body, old, value, in_place)
        yield from patched_first(text, literal, patched, iter(()) if margin else afresh())


def _with_spaces(parts: list[str]) -> list[str]:
    return [*(f"{part} " for part in parts[:-1]), parts[-1]]


def _check_template(old: str, new: str) -> None:
    """An expression is code, so an edit may move or drop those that are there, and add none."""
    known = template_parts(old)[1]
    added = [each for each in template_parts(new)[1] if each not in known] or re.findall(
        "[{}]", _EXPRESSION.sub("", new)
    )
    if added:
        raise LiteralError(
            f"has an f-string there, so `{added[0]}` would be read as code. Double the braces to have them as text."
        )


def changes_more(before: str, after: str) -> str:
    return "" if _comments(before) == _comments(after) else "a comment would be lost"


def _comments(text: str) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(text, newline=None).readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]
