"""`io.FileIO`, which opens and writes a file without the functions that `wrappers` replaces."""

from __future__ import annotations

import abc
import io
from collections.abc import Callable
from typing import Any

from ..overrides import overrides
from . import appends


class _SameAsOriginal(abc.ABCMeta):
    """`open` still makes the original class, and libraries ask whether its files are an `io.FileIO`."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, appends.RawFile) if cls is FileIO else super().__subclasscheck__(subclass)


class FileIO(appends.AppendedFile, metaclass=_SameAsOriginal):
    def __init__(
        self, file: Any, mode: str = "r", closefd: bool = True, opener: Callable[[Any, int], int] | None = None
    ) -> None:
        super().__init__(file, mode, closefd, opener or appends.open_descriptor)


def install() -> None:
    if not overrides.recording:  # a service keeps the classes that it has
        io.FileIO = FileIO  # type: ignore[misc]
