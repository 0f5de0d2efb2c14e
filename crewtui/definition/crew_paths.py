"""Where the agents.yaml and tasks.yaml of a CrewAI project are. It imports no parser, since every command may ask."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_USUAL_PLACES = ("", "config/", "[!.]*/config/", "src/**/")


class ConfigPair(NamedTuple):
    agents: Path
    tasks: Path


def pair_of(path: Path) -> ConfigPair | None:
    """The two files, if `path` is one of them and the other is beside it."""
    agents, tasks = (_yaml_named(path.parent, stem) for stem in ("agents", "tasks"))
    return ConfigPair(agents, tasks) if agents and tasks and path in (agents, tasks) else None


def pairs_in(folder: Path) -> list[ConfigPair]:
    return list(dict.fromkeys(filter(None, map(pair_of, _task_files(folder)))))


def crew_folder(path: Path) -> Path:
    """The folder in which the crew of this file runs."""
    return path.parent.parent if path.parent.name == "config" and pair_of(path) else path.parent


def _task_files(folder: Path) -> Iterator[Path]:
    for place in _USUAL_PLACES:
        yield from sorted(folder.glob(f"{place}tasks.y*ml"))


def _yaml_named(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".yaml", ".yml") if (path := folder / f"{stem}{suffix}").is_file()), None)
