"""A subclass that takes the place of a class written in C."""

from __future__ import annotations

import abc
from typing import Any


class ReplacesOriginal(abc.ABCMeta):
    """For a class with a `_replaces`. The original's objects, which C code still makes, count as its own."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        original = vars(cls).get("_replaces")
        return issubclass(subclass, original) if original else super().__subclasscheck__(subclass)
