"""Texts in JSON, with or without comments."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from .literal import Literal, LiteralError, with_words_changed

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|[{}\[\]:,]', re.DOTALL)


def literals(text: str) -> list[Literal]:
    found, opened = list[Literal](), list[int]()
    tokens = [token for token in _TOKEN.finditer(text) if not token[0].startswith("/")]
    try:
        for index, token in enumerate(tokens):
            if token[0] == "{":
                opened.append(token.start())
            elif token[0] == "}":
                opened.pop()
            elif token[0].startswith('"') and index >= 2 and tokens[index - 1][0] == ":":
                key, value = (json.loads(each[0], strict=False) for each in (tokens[index - 2], token))
                found.append(Literal(key, value, *token.span(), opened[-1], opened[-1]))
    except (ValueError, IndexError):
        raise LiteralError("is not valid JSON.") from None
    return found


def spellings(text: str, literal: Literal, value: str, newline: str) -> Iterator[str]:
    written = text[literal.start : literal.end]
    escapes = "\\u" in written and written.isascii()

    def escape(part: str) -> str:
        return json.dumps(part, ensure_ascii=escapes)[1:-1]

    if patched := with_words_changed(written, f"\0{written[1:-1]}\0", literal.value or "", value, escape):
        yield patched
    yield f'"{escape(value)}"'
    yield json.dumps(value)


def changes_more(before: str, after: str) -> str:
    return ""
