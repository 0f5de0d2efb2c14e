"""The names of scripted models. This is apart from script.py so that the screen needn't import pydantic."""

from __future__ import annotations

from pathlib import Path

_PREFIX = "script/"


def is_scripted(model: str) -> bool:
    return model.startswith(_PREFIX)


def script_path(model: str, folder: Path) -> Path | None:
    return folder / model.removeprefix(_PREFIX) if is_scripted(model) else None
