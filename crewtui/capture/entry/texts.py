"""What tells one request from another in a list, when the program formats its own prompts and passes no inputs."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...wire.entries import Entry
from ...wire.protocol import Json
from ...wire.secrets.names import sort_of

_MOST_TEXTS = 5
_LONGEST = 2000  # a longer one is left out, since cutting it could leave part of a secret that is no longer recognised


def texts_given(entry: Entry) -> Json:
    """The first few texts among a function's arguments, a page's widgets, or a request's form or JSON body."""
    if entry["how"] not in ("function", "widgets"):
        return {}
    request = entry.get("request", {})
    given = [{name: value for name, value in entry.get("arguments", {}).items() if name != "self"}]
    given.append(dict(request.get("form", ())))
    with suppress(LookupError, ValueError, RecursionError):
        given.append(json.loads(request["body"]["text"]))
    return dict(itertools.islice((text for part in given for text in _texts("body", part)), _MOST_TEXTS))


def _texts(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, str]]:
    if sort_of(name):
        return
    if isinstance(value, str) and 0 < len(value) <= _LONGEST:
        yield name, value
    elif isinstance(value, dict) and depth < 3:
        fields = value.get("fields") if "$" in value else value
        for key, each in fields.items() if isinstance(fields, dict) else ():
            yield from _texts(key, each, depth + 1)
