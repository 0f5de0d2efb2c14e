"""The engine's wording, from prompts.yaml and a crew's `prompt_file`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..wire.names import PLACEHOLDER
from .placeholders import fill
from .problems import CrewError, Problem, suggest
from .yaml_file import YamlFile


class Prompts:
    def __init__(self, override: Path | None = None) -> None:
        self._entries = dict(_defaults())
        if override:
            file = YamlFile(override)
            if problems := list(self._take(file)):
                raise CrewError(*problems)

    def __call__(self, key: str, /, **values: object) -> str:
        """An entry such as `slices.task`, filled in."""
        return fill(self._entries[key], values)

    def _take(self, file: YamlFile) -> Iterator[Problem]:
        if not isinstance(file.data, dict) or not all(isinstance(part, dict) for part in file.data.values()):
            yield file.problem((), "a prompt file maps sections, such as `slices`, to their entries.")
            return
        for key, text in _flat(file.data).items():
            path = tuple(key.split(".", 1))
            if key not in self._entries:
                hint = suggest(key, self._entries) or " CrewAI's own entries need --engine crewai."
                yield file.problem(path, f"unknown prompt `{key}`.{hint}")
            elif not isinstance(text, str):
                yield file.problem(path, f"`{key}` must be text.")
            elif path[0] == "slices" and (lost := _placeholders(self._entries[key]) - _placeholders(text)):
                yield file.problem(path, f"`{key}` must use {{{min(lost)}}}, or the model would never see it.")
            else:
                self._entries[key] = text


@functools.cache
def _defaults() -> dict[str, str]:
    return _flat(YamlFile(Path(__file__).with_name("prompts.yaml")).data)


def _flat(sections: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {f"{section}.{name}": text for section, entries in sections.items() for name, text in entries.items()}


def _placeholders(text: str) -> set[str]:
    return set(PLACEHOLDER.findall(text))
