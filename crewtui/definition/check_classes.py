"""Checking the YAML files of a @CrewBase class against the class. CrewAI reports most of this as a bare KeyError."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..wire.names import plain_name
from .check import CREWAI_KEYS
from .config_pair import METHOD_KEYS, ignored_key, section_path
from .crew_class import Config, CrewClass
from .crew_parts import REQUIRED_KEYS, not_a_mapping
from .crew_paths import ConfigPair
from .problems import CrewError, Problem, shown_path, suggest
from .yaml_file import YamlFile

Complaints = Iterator[tuple[str, str, bool]]  # the key, the message, and whether it is only a warning
_REFERENCES = {"agent": METHOD_KEYS, "task": METHOD_KEYS | {"agent": "agent", "context": "task"}}
_NOT_LOOKED_UP = {"agent": ("callbacks",), "task": ("callback",)}


def check_class(owner: CrewClass) -> list[Problem]:
    problems: list[Problem] = []
    files: dict[str, YamlFile] = {}
    for kind, config in owner.configs.items():
        if not config.path.is_file():
            if config.lookups:
                message = f"{owner.name} reads its {kind}s from {shown_path(config.path)}, which doesn't exist."
                problems.append(Problem(message, shown_path(owner.file), config.line))
            continue
        try:
            files[kind] = YamlFile(config.path, last_key_wins=True)
        except CrewError as error:
            problems += error.problems
        else:
            problems += _lookup_problems(owner, config, files[kind])
    return [*problems, *_file_problems(files, owner.methods)]


def check_loose_pair(pair: ConfigPair) -> list[Problem]:
    """For files that the program reads in its own way, where only what no code could read is an error."""
    try:
        files = {"agent": YamlFile(pair.agents, last_key_wins=True), "task": YamlFile(pair.tasks, last_key_wins=True)}
    except CrewError as error:
        return list(error.problems)
    files = {kind: file for kind, file in files.items() if isinstance(file.data, dict) and not section_path(file, kind)}
    return [replace(problem, warning=True) for problem in _file_problems(files, None)]


def _lookup_problems(owner: CrewClass, config: Config, file: YamlFile) -> Iterator[Problem]:
    names = list(file.data) if isinstance(file.data, dict) else []
    for name, line in config.lookups.items():
        if name not in names:
            yield Problem(f"{file.name} has no entry {name!r}.{suggest(name, names)}", shown_path(owner.file), line)


def _file_problems(files: dict[str, YamlFile], methods: dict[str, list[str]] | None) -> Iterator[Problem]:
    entries = {kind: file.data for kind, file in files.items() if isinstance(file.data, dict)}
    for kind, file in files.items():
        yield from (*file.repairs, *file.warnings)
        if file.data is not None and kind not in entries:
            yield file.problem((), f"this must be a mapping from each {kind}'s name to its keys.", warning=True)
        for name, entry in entries.get(kind, {}).items():
            if not isinstance(entry, dict):
                yield file.problem((name,), not_a_mapping(kind, name, entry))
                continue
            for key, message, warning in [*_keys(kind, entry), *_references(kind, entry, entries, methods)]:
                yield file.problem((name, key), f"{kind} {name!r}: {message}", warning)


def _keys(kind: str, entry: dict[str, Any]) -> Complaints:
    """The Python code may give or replace any of these, so they are warnings."""
    for key in entry:
        if key not in CREWAI_KEYS[kind]:
            yield key, ignored_key(kind, key, CREWAI_KEYS[kind]), True
    for key in REQUIRED_KEYS[kind]:
        if entry.get(key) is None:
            yield key, f"`{key}` is missing, so the Python code must give it.", True
        elif not isinstance(entry[key], str):
            yield key, f"`{key}` must be text. Put quotes around it, or YAML reads it as something else.", True


def _references(
    kind: str, entry: dict[str, Any], entries: dict[str, dict[str, Any]], methods: dict[str, list[str]] | None
) -> Complaints:
    for key, decorator in _REFERENCES[kind].items():
        if not (value := entry.get(key)) or key not in CREWAI_KEYS[kind] or key in _NOT_LOOKED_UP[kind]:
            continue
        if key in ("context", "tools", "callbacks") and isinstance(value, str):
            yield key, f"`{key}` must be a list: [{value}].", False
            continue
        for name in value if isinstance(value, list) else [value]:
            listed = entries.get(decorator, {})
            if not isinstance(name, str):
                continue
            if methods is not None and name not in methods[decorator]:
                hint = suggest(_key_with_role(name, listed) or name, methods[decorator])
                yield key, f"`{key}` names {name!r}, but the class has no such @{decorator} method.{hint}", False
            elif methods is None and decorator in entries and name not in listed:
                hint = suggest(_key_with_role(name, listed) or name, listed)
                yield key, f"{name!r} is not in {decorator}s.yaml, so it must be an @{decorator} method.{hint}", True


def _key_with_role(role: str, agents: dict[str, Any]) -> str | None:
    roles = {plain_name(str(entry.get("role"))): key for key, entry in agents.items() if isinstance(entry, dict)}
    return roles.get(plain_name(role))
