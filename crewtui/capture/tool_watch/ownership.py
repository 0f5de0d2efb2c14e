"""Whose code a function, a class or a module is: the project's, the standard library's or a package's."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, TypeVar

from ...wire.project_files import is_project_file

# A class that builds only on these holds nothing but what the project put in it.
_PLAIN_BASES = ("builtins", "abc", "typing", "collections", "types", "enum", "pydantic")

T = TypeVar("T")

is_own_file = functools.cache(is_project_file)


def once_per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return functools.cache(function)


def is_own_module(module: object) -> bool:
    file = attributes_of(module).get("__file__")
    return isinstance(file, str) and is_own_file(file)


def is_own_function(value: object) -> bool:
    return type(value) is FunctionType and is_own_file(value.__code__.co_filename)


@once_per_class
def is_own_class(cls: type) -> bool:
    return is_own_module(sys.modules.get(cls.__module__)) or any(map(is_own_function, list(vars(cls).values())))


@once_per_class
def is_plain_class(cls: type) -> bool:
    """False for a class that a framework fills with its own state, such as a Flow."""
    bases = (*cls.__mro__, type(cls))
    return all(is_own_class(base) or package_of(base).startswith(_PLAIN_BASES) for base in bases)


def package_of(definition: object) -> str:
    return str(getattr(definition, "__module__", "")).partition(".")[0]


def attributes_of(value: object) -> dict[str, Any]:
    """What an object holds, read without running its properties or its `__getattr__`."""
    found = dict(_read(value, "__dict__") or {})
    for name in _slots(type(value)):
        if name in ("__pydantic_private__", "__pydantic_extra__"):
            found.update(_read(value, name) or {})
        elif not name.startswith("__"):
            found[name] = _read(value, name)
    return found


@once_per_class
def _slots(cls: type) -> list[str]:
    declared = (vars(base).get("__slots__", ()) for base in cls.__mro__)
    return [name for names in declared for name in ([names] if isinstance(names, str) else names)]


def _read(value: object, name: str) -> Any:
    with suppress(AttributeError, TypeError):
        return object.__getattribute__(value, name)
    return None
