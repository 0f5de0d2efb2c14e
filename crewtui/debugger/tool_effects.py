"""What each tool does to the world, as declared in its crew or in the project's crewtui.toml."""

from __future__ import annotations

import os
from pathlib import Path

from ..spec.tools import EFFECTS
from .errors import DebuggerError
from .run import Span
from .targets import read_toml


class ToolEffects:
    def __init__(self, folder: str) -> None:
        self._path = Path(folder, "crewtui.toml")
        settings = read_toml(self._path)
        self._declared = settings.get("tools", {})
        if settings.keys() - {"tools"} or not isinstance(self._declared, dict):
            raise DebuggerError(f'{os.path.relpath(self._path)}: it holds one table, [tools], of NAME = "EFFECT".')
        for name, effect in self._declared.items():
            if effect not in EFFECTS:
                message = f"the effect of {name} must be pure, reads or writes, not {effect!r}."
                raise DebuggerError(f"{os.path.relpath(self._path)}: {message}")

    def declared(self, span: Span) -> str | None:
        effect: str | None = self._declared.get(span.name) or span.info.get("effect")
        return effect

    def of(self, span: Span) -> str:
        return self.declared(span) or "writes"

    def declare(self, tool: str, effect: str) -> None:
        import tomlkit

        try:
            document = tomlkit.parse(self._path.read_text("utf-8-sig") if self._path.is_file() else "")
            document.setdefault("tools", tomlkit.table())[tool] = effect
            self._path.write_text(tomlkit.dumps(document), "utf-8")
        except (OSError, ValueError) as error:
            raise DebuggerError(f"{self._path.name} can't be updated: {error}") from None
        self._declared[tool] = effect
