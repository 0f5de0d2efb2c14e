"""The user's own settings, in config.toml: theme, reduced motion and keys."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from ..definition.problems import suggest
from ..runs.errors import DebuggerError
from ..runs.toml_file import read_toml

DEFAULT_THEME = "crewtui-dark"


@dataclass
class Settings:
    theme: str = DEFAULT_THEME
    reduced_motion: bool = False
    keys: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, actions: Collection[str]) -> Settings:
        path, defaults = _path(), vars(cls())
        given = read_toml(path)
        for name, value in given.items():
            if name not in defaults:
                raise DebuggerError(f"{path}: unknown setting `{name}`.{suggest(name, defaults)}")
            if not isinstance(value, type(defaults[name])):
                raise DebuggerError(f"{path}: `{name}` can't be {value!r}.")
        for action, keys in given.get("keys", {}).items():
            if action not in actions:
                raise DebuggerError(f"{path}: there is no action `{action}`.{suggest(action, actions)}")
            if not isinstance(keys, str) or not all(key.strip() for key in keys.split(",")):
                raise DebuggerError(f'{path}: give the keys of `{action}` as text, such as "n,f10".')
        return cls(**given)

    def remember_theme(self, theme: str) -> None:
        if theme == self.theme:
            return
        import tomlkit

        self.theme, path = theme, _path()
        with contextlib.suppress(OSError, ValueError):  # in a read-only home, the theme just isn't remembered
            document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
            document["theme"] = theme
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(tomlkit.dumps(document), "utf-8")


def _path() -> Path:
    return user_config_path("crewtui", appauthor=False) / "config.toml"
