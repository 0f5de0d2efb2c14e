"""Format 1's fingerprint, which hashed some values along with the source. It is frozen, so that old runs are served."""

from __future__ import annotations

import ast
import functools
import inspect
from pathlib import Path
from typing import Any

from ..wire.project_files import is_project_file
from .fingerprint import PLAIN, SourceReader
from .syntax import bindings_of, summary_of


def old_fingerprint(*subjects: object) -> str:
    return OldReader().read(subjects)


class OldReader(SourceReader):
    def _object(self, subject: Any) -> None:
        if isinstance(subject, (list, tuple, dict)):
            for item in subject.items() if isinstance(subject, dict) else subject:
                self.value(item)
        elif isinstance(subject, functools.partial):
            self.value([subject.func, subject.args, subject.keywords])
        elif inspect.ismethod(subject):
            self.value([subject.__func__, subject.__self__])
        elif hasattr(subject, "__wrapped__"):
            self.value(subject.__wrapped__)
        else:
            self._class(type(subject))
            settings = getattr(subject, "__dict__", {})
            self.value({name: value for name, value in settings.items() if isinstance(value, PLAIN)})

    def _enclosed(self, function: Any, value: Any) -> None:
        if is_project_file(function.__code__.co_filename):
            self.value(value)

    def _globals_of(self, node: ast.AST) -> list[str]:
        return summary_of(node)[1]

    def _statements(self, path: Path, name: str) -> list[ast.stmt]:
        return bindings_of(path).get(name, [])
