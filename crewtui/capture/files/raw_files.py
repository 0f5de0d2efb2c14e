"""`io.FileIO`, which opens and writes a file without the functions that `wrappers` replaces."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

from ..overrides import overrides
from ..replaced_classes import ReplacesOriginal
from . import appends


class FileIO(appends.AppendedFile, metaclass=ReplacesOriginal):
    _replaces = appends.RawFile

    def __init__(
        self, file: Any, mode: str = "r", closefd: bool = True, opener: Callable[[Any, int], int] | None = None
    ) -> None:
        super().__init__(file, mode, closefd, opener or appends.open_descriptor)


def install() -> None:
    if not overrides.recording:  # a service keeps the classes that it has
        io.FileIO = FileIO  # type: ignore[misc]
