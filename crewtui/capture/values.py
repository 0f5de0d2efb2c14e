"""Recording a value or an error as text, so that a replay can give the program the same one."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

_TAGGED = re.compile(r"<(?P<lost>unrecorded )?(?P<module>[\w.]+):(?P<name>[\w.<>]+)> (?P<text>.*)", re.DOTALL)


class Lost(Exception):
    """The value can't be rebuilt from its text."""


def written(value: Any) -> str:
    """The simplest text that `read` turns back into this value. The string "7" is quoted, and most strings are not."""
    tag = f"{type(value).__module__}:{re.sub(r'[^A-Za-z0-9_.<>]', '_', type(value).__qualname__)}"
    forms: list[Callable[[Any], str]] = [str, repr, lambda model: f"<{tag}> {model.model_dump_json()}"]
    for form in forms:
        with contextlib.suppress(Exception):
            if _is_same(read(text := form(value)), value):
                return text
    return f"<unrecorded {tag}> {value}"


def read(text: str) -> Any:
    if tagged := _TAGGED.fullmatch(text):
        if not tagged["lost"]:
            with contextlib.suppress(AttributeError, ValueError):  # the model has been renamed or changed
                return _loaded(tagged["module"], tagged["name"]).model_validate_json(tagged["text"])
        raise Lost(tagged["name"])
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def is_lost(text: str) -> bool:
    return text.startswith("<unrecorded ")


def catchable(error: Exception) -> Exception:
    """A recorded error as an instance of its real class, so that the program's `except` clause catches it."""
    if described := getattr(error, "crewtui_error", None):
        with contextlib.suppress(Exception):
            real = _loaded(described["module"], described["type"])
            if issubclass(real, Exception):
                members = {"__module__": real.__module__, "__str__": lambda _: described["message"]}
                heir: Any = type(real.__name__, (real,), members | {"crewtui_error": described})
                error = heir.__new__(heir, described["message"])  # its __init__ may want anything
    return error


def _loaded(module: str, name: str) -> Any:
    """Only modules that are loaded already are searched, so that a recording can't make us import anything."""
    return functools.reduce(getattr, name.split("."), sys.modules.get(module))


def _is_same(restored: Any, value: Any) -> bool:
    # Equality alone would take an OrderedDict for a dict. A set's repr has no fixed order.
    alike = type(restored) is type(value) and restored == value
    return bool(alike and (isinstance(value, str) or sorted(repr(restored)) == sorted(repr(value))))
