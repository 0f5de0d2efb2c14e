"""Texts in YAML. PyYAML says where each stands; writing one back is done here, since it would reformat the file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import yaml

from ..yaml_file import MAX_NESTING, MAX_VALUES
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

_TEXT = "tag:yaml.org,2002:str"
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s+#[^\r\n]*)*\s+)*")  # an anchor or a tag, which stay
_HEADER = re.compile(r"[|>](?P<indicators>[-+\d]*)(?P<comment>[^\r\n]*)")
_NEEDS_ESCAPE = re.compile('[\\\\"\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff\ufffe\uffff]')
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


@dataclass
class _Collection:
    start: int
    name: str
    is_mapping: bool
    is_anchored: bool = False
    key: str | None = None  # the one whose value comes next


def literals(text: str) -> list[Literal]:
    found, anchors = list[Literal](), dict[str, str]()
    around = [_Collection(0, "", is_mapping=False)]
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                around.pop()
            elif isinstance(event, yaml.NodeEvent):
                _read_node(event, text, around, anchors, found)
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "it can't be read"
        raise LiteralError(
            f"is not valid YAML as it stands{f', at line {mark.line + 1}' if mark else ''}: {cause}."
        ) from None
    return found


def _read_node(event: Any, text: str, around: list[_Collection], anchors: dict[str, str], found: list[Literal]) -> None:
    parent, start, end = around[-1], event.start_mark.index, event.end_mark.index
    key, parent.key = parent.key, None
    is_anchored = parent.is_anchored or bool(event.anchor and not isinstance(event, yaml.AliasEvent))
    value = anchors.get(str(event.anchor)) if isinstance(event, yaml.AliasEvent) else None
    if isinstance(event, yaml.ScalarEvent):
        start = _PROPERTIES.match(text, start, end).end()  # type: ignore[union-attr]
        end = start + len(text[start:end].rstrip(" \t\r\n"))
        value = event.value if _is_text(event) or key is None else None
        anchors |= {event.anchor: event.value} if event.anchor else {}
    elif isinstance(event, yaml.CollectionStartEvent):
        if len(around) > MAX_NESTING:
            raise LiteralError(f"nests values past the limit of {MAX_NESTING} levels.")
        around.append(_Collection(start, key or "", isinstance(event, yaml.MappingStartEvent), is_anchored))
    if parent.is_mapping and key is None:
        parent.key = value or ""
    elif key is not None:
        obstacle = "YAML doesn't read it as text" if value is None else ""
        found.append(Literal(key, value, start, end, parent.start, parent.start, parent.name, obstacle, is_anchored))


def _is_text(scalar: yaml.ScalarEvent) -> bool:
    tag = scalar.tag or yaml.resolver.Resolver().resolve(yaml.ScalarNode, scalar.value, scalar.implicit)
    return bool(tag == _TEXT)


def spellings(text: str, literal: Literal, value: str, newline: str) -> Iterator[str]:
    written = text[literal.start : literal.end]
    header, quote = _HEADER.match(written), written[:1] if written[:1] in "'\"" else ""
    lines = [line for line in re.split(r"[\r\n]", written)[1:] if line.strip()]
    margin = min(map(indentation, lines), key=len, default=_margin_below_key(text, literal))
    following = newline + margin

    def escape(part: str) -> str:
        if quote == '"':
            return _escaped(part)
        folds = newline if written[0] != "|" else ""  # where lines fold, it takes an empty one to break the text
        part = part.replace("'", "''") if quote else part
        return re.sub(r"\n+", lambda breaks: folds + newline * len(breaks[0]) + margin, part)

    def afresh() -> Iterator[str]:
        room = wrapping_width(text, literal) - len(margin)
        comment = header["comment"] if header else ""
        if header:
            opening = header[0]
            styles = dict.fromkeys([opening[0], "|"])
            yield from (style + opening[1:] + _block(value, style, newline, margin, room) for style in styles)
        elif written[0] != "*" and "\n" not in value.rstrip("\n"):
            first_line = len(line_around(text, literal.start)[0]) - len(margin)
            parts = wrapped("-" * first_line + escape(value), room) if lines else ["-" * first_line + escape(value)]
            yield quote + following.join(parts)[max(first_line, 0) :] + quote
        elif quote:
            yield quote + escape(value) + quote
        elif "\n" not in value:
            yield value
        if "\n" in value and not header:
            yield "|" + "-" * (not value.endswith("\n")) + _block(value, "|", newline, margin, room)
        yield (comment.strip() + following if comment.strip() else "") + f'"{_escaped(value)}"'

    skipped = header.end() if header else len(quote)
    body = "\0" * skipped + written[skipped : len(written) - len(quote)]
    patched = None if written[0] == "*" else with_words_changed(written, body, literal.value or "", value, escape)
    # PyYAML's parser in C takes a tab in bare text. The one in Python, which CrewAI uses, does not.
    return (each for each in patched_first(text, literal, patched, afresh()) if each[:1] in "'\"|>" or "\t" not in each)


def _margin_below_key(text: str, literal: Literal) -> str:
    before = line_around(text, literal.start)[0]
    return " " * (len(before) - len(before.lstrip(" -")) + (2 if before.strip() else 0))


def _block(value: str, style: str, newline: str, margin: str, room: int) -> str:
    """The lines under a `|` or a `>`. The blank lines that follow them in the file stay as they are."""
    lines: list[str] = []
    last_folds = False
    for line in value.rstrip(" \t\n").split("\n"):
        folds = style == ">" and bool(line) and line[0] not in " \t"
        lines += [""] * (folds and last_folds) + (wrapped(line, room) if folds else [line])
        last_folds = folds if line else last_folds
    return "".join(newline + (margin + line if line else "") for line in lines)


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: _ESCAPES.get(found[0], f"\\u{ord(found[0]):04x}"), text)


def sharing(text: str, literal: Literal) -> str:
    """Who else gets this text through an anchor, if anyone does."""
    return changes_more(text, f'{text[: literal.start]}"\\0"{text[literal.end :]}') if literal.is_anchored else ""


def changes_more(before: str, after: str) -> str:
    """An anchor can carry one change into other entries."""
    try:
        old, new = (_leaves(list(yaml.load_all(text, yaml.CSafeLoader))) for text in (before, after))
        changed = [was for was, now in islice(zip_longest(old, new), MAX_VALUES) if was != now]
    except (yaml.YAMLError, ValueError, RecursionError):
        return "the file can't be read as plain YAML"
    places = [".".join(map(str, each[0][1:])) for each in changed[:4] if each]
    return f"an anchor shares it between {' and '.join(places)}" if len(changed) > 1 else ""


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, repr(value)
