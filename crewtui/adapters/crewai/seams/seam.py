"""One row of the tables, and whether the installed CrewAI has what it names."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

from ....capture.patching import Wrapper, find

# CrewAI may rename anything after this version, so from there on a missing name can't be taken for a missing feature.
CURRENT_VERSION = (1, 15, 44)


class Seam(NamedTuple):
    path: str
    wrapper: Wrapper | None  # None for a name that is only used
    only_with: str = ""  # a version that lacks this lacks the feature, and so has nothing to wrap
    subclasses: bool = False
    is_current: bool = False  # CURRENT_VERSION has it, so later versions must have it whatever `only_with` says
    unless: str = ""  # a version that has this does without the seam


def where_present(path: str, wrapper: Wrapper, subclasses: bool = False) -> Seam:
    """For a function that is itself the feature, or without which a recording still has every effect."""
    return Seam(path, wrapper, path, subclasses)


def newer(path: str, wrapper: Wrapper | None, only_with: str = "", subclasses: bool = False) -> Seam:
    """For a feature that older versions lack."""
    return Seam(path, wrapper, only_with or path, subclasses, is_current=True)


def needs(path: str, only_with: str = "") -> Seam:
    """For a private name that the adapter uses without wrapping it."""
    return Seam(path, None, only_with)


def applies(seam: Seam, version: tuple[int, ...]) -> bool:
    if seam.unless and _exists(seam.unless):
        return False
    return not seam.only_with or (seam.is_current and version >= CURRENT_VERSION) or _exists(seam.only_with)


def fault_of(seam: Seam) -> str:
    """Why the installed CrewAI doesn't have this seam, or nothing if it does."""
    if not _exists(seam.path):
        return "is missing"
    return "" if seam.wrapper is None or _fits(seam.wrapper, find(seam.path)) else "takes other arguments"


def _exists(path: str) -> bool:
    """Whether the name exists. It may be an attribute that only instances have, such as a Pydantic field."""
    if find(path) is not None:
        return True
    module, _, attributes = path.partition(":")
    class_name, _, name = attributes.rpartition(".")
    owner = find(f"{module}:{class_name}") if class_name else None
    if owner is None:
        return False
    declared = (*getattr(owner, "__private_attributes__", ()), *getattr(owner, "model_fields", ()))
    code = getattr(inspect.unwrap(owner.__init__), "__code__", None)
    return name in declared or name in vars(owner) or (code is not None and name in code.co_names)


def _fits(wrapper: Wrapper, function: Any) -> bool:
    """Whether the wrapper can take all that the function can. One that takes any arguments passes them on."""
    ours, theirs = wrapper.__code__, getattr(inspect.unwrap(function), "__code__", None)
    if theirs is None or ours.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return True
    return bool(ours.co_argcount - 1 >= theirs.co_argcount + theirs.co_kwonlyargcount)
