"""Turning pydantic's complaints into sentences about a file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from .problems import KeyPath, suggest

_EXPECTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "callable_type": "a function, named as {python: module.name}",
    "is_subclass_of": "a pydantic model class, named as {python: module.Name}",
    "string_pattern_mismatch": "more than blank",
}


def complaints(error: ValidationError, model: type[BaseModel]) -> Iterator[tuple[KeyPath, str]]:
    """One sentence for each key at fault."""
    seen = set()
    for detail in error.errors(include_url=False):
        path: KeyPath = tuple(part for part in detail["loc"] if part not in ("callable", "str"))
        if path not in seen:
            seen.add(path)
            yield path, _sentence(detail, path, model)


def _sentence(detail: Any, path: KeyPath, model: type[BaseModel]) -> str:
    key = ".".join(str(part) for part in path if isinstance(part, str))
    kind, value = detail["type"], detail["input"]
    if kind == "missing":
        return f"`{key}` is missing."
    if kind in ("extra_forbidden", "invalid_key"):
        known = model.model_fields if len(path) == 1 else ()
        return f"unknown key `{key or path[-1]}`.{suggest(key, known)}"
    if kind == "value_error":
        return str(detail["ctx"]["error"])
    if kind == "string_type" and isinstance(value, (dict, bool)):
        return f"`{key}` must be text. Put quotes around it, or YAML reads it as something else."
    if kind in _EXPECTED:
        return f"`{key}` must be {_EXPECTED[kind]}."
    return f"`{key}` {detail['msg'].removeprefix('Input ')}."
