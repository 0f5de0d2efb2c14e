"""Wrapping functions that are written in C, such as `open` and `time.time`, so that the program can't tell."""

from __future__ import annotations

import ctypes
import functools
import gc
from typing import Any

from .patching import Wrapper


class Replacement(functools.partial[Any]):
    """Calls `wrapper(original, ...)` and adds no frame. Like the original, it pickles by name and never binds."""

    def __get__(self, instance: object, owner: type | None = None) -> Replacement:
        return self

    def __reduce__(self) -> Any:
        return vars(self)["__name__"]


def set_in_native_class(owner: type, name: str, member: Any) -> None:
    """Change a built-in class itself. A subclass in its place would upset `isinstance`, pickle and pydantic."""
    (members,) = gc.get_referents(vars(owner))
    members[name] = member
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def replace(module: Any, name: str, wrapper: Wrapper) -> None:
    """Does nothing on a system that lacks the function."""
    if original := getattr(module, name, None):
        replacement = functools.update_wrapper(Replacement(wrapper, original), original, updated=())
        vars(replacement).update(__module__=module.__name__, __name__=name, __qualname__=name)
        setattr(module, name, replacement)
