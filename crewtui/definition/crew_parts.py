"""Normalising the ways in which people write a crew, an agent or a task into the one that CrewAI takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .pasted_text import keyword
from .problems import KeyPath, Problem
from .yaml_file import YamlFile

REQUIRED_KEYS = {"agent": ("role", "goal", "backstory"), "task": ("description", "expected_output")}
_TEXT_KEYS = (*REQUIRED_KEYS["agent"], *REQUIRED_KEYS["task"], "name", "output_file", "agent", "manager_agent")
_LIST_KEYS = ("tools", "context", "before_kickoff_callbacks", "after_kickoff_callbacks")
_TASK_TYPES = {"task": "Task", "conditional": "ConditionalTask", "conditionaltask": "ConditionalTask"}
_WORD_BREAK = re.compile(r"[\s-]+|(?<=[a-z])(?=[A-Z])")


class CrewPart:
    """A crew, an agent or a task as plain data, with the place of each of its keys."""

    def __init__(self, kind: str, file: YamlFile, path: KeyPath | None, key: str | None = None) -> None:
        """With no `path` it is empty. `key` is its key in a section that is a mapping."""
        self.kind, self.file, self.path, self.key = kind, file, path or (), key
        self.fields: dict[str, Any] = {}
        self.problems: list[Problem] = []
        self.respellings: list[Problem] = []  # what is accepted here, although CrewAI itself would refuse it
        self._paths: dict[str, KeyPath] = {}
        if path is not None:
            self._take_keys(path)
        if kind == "agent" and isinstance(self.fields.get("settings"), dict):
            del self.fields["settings"]
            self._take_keys(self._paths["settings"], replace=True)
        for name, value in list(self.fields.items()):
            if value is not None:
                self.fields[name] = self._usual_value(name, value)

    @property
    def name(self) -> str | None:
        """An agent goes by its key in the section. A task's own `name` comes first, as in CrewAI."""
        own = self.fields.get("name")
        names = [self.key, own, self.fields.get("role")] if self.kind == "agent" else [own, self.key]
        return next((name for name in names if isinstance(name, str) and name), None)

    @property
    def subject(self) -> str:
        return "" if self.kind == "crew" else f"{self.kind} {self.name!r}: " if self.name else f"{self.kind}: "

    def problem(self, at: KeyPath, message: str, warning: bool = False) -> Problem:
        """`at` is a path within this entry."""
        return self.file.problem(self.path_of(at), message, warning)

    def path_of(self, at: KeyPath) -> KeyPath:
        return (*self._paths[str(at[0])], *at[1:]) if at and str(at[0]) in self._paths else self.path

    def report(self, key: str, message: str, warning: bool = False) -> None:
        self.problems.append(self.problem((key,), self.subject + message, warning))

    def respelled(self, key: str, usual: str) -> None:
        message = f"{self.subject}crewtui reads this as {usual}, but CrewAI itself would not."
        self.respellings.append(self.problem((key,), message, warning=True))

    def _take_keys(self, path: KeyPath, replace: bool = False) -> None:
        for written, value in self.file.value(path).items():
            key = usual_key(str(written))
            is_repeat = key in self.fields and not replace
            self.fields[key], self._paths[key] = value, (*path, written)
            if is_repeat:
                self.report(key, f"`{key}` is given twice.")
            elif key != written:
                self.respelled(key, f"`{key}`")

    def _usual_value(self, key: str, value: Any) -> Any:
        usual, path = value, self._paths[key]
        if key == "inputs":
            return self.file.inputs(path)
        if key in _TEXT_KEYS and not isinstance(value, str) and (text := self.file.text(path)) is not None:
            self.respelled(key, "text")
            return text
        if key == "type" and isinstance(value, str) and self.kind == "task":
            return _TASK_TYPES.get(keyword(value).removeprefix("crewai.").replace("_", ""), value)
        if key == "tools" and isinstance(value, list):
            return [_usual_tool(each) for each in value]
        if key == "process" and isinstance(value, str):
            usual = keyword(value).removeprefix("process.")
        elif key == "verbose" and value == 2:  # a level of detail in early CrewAI
            usual = True
        elif key in _LIST_KEYS and not isinstance(value, list):
            self.respelled(key, "a list")
            return self._usual_value(key, [value])
        if usual != value:
            self.respelled(key, f"`{key}: {str(usual).lower()}`")
        return usual


def usual_key(written: str) -> str:
    """`Expected Output` and `expectedOutput` are `expected_output`."""
    return _WORD_BREAK.sub("_", written.strip()).lower()


def read_section(kind: str, file: YamlFile, path: KeyPath, problems: list[Problem]) -> Iterator[CrewPart]:
    """`agents` or `tasks` may be a mapping by name, or a list of {name, ...} or of one-key mappings."""
    listed = file.value(path) or []
    if not isinstance(listed, (dict, list)):
        problems.append(file.problem(path, f"`{kind}s` must be a mapping or a list."))
        return
    for index, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
        at: KeyPath = (*path, index)
        key = index if isinstance(index, str) else None
        if key is None and _is_one_key_mapping(entry):
            [(key, entry)] = entry.items()
            at = (*at, str(key))
        if isinstance(entry, dict):
            yield CrewPart(kind, file, at, key)
        else:
            problems.append(file.problem(at, not_a_mapping(kind, key, entry)))


def not_a_mapping(kind: str, name: str | None, entry: Any) -> str:
    *others, last = REQUIRED_KEYS[kind]
    subject = f"{kind} {name!r}" if name else f"each of `{kind}s`"
    hint = " The `-` below it makes it a list." if name and isinstance(entry, list) else ""
    return f"{subject} must be a mapping with {', '.join(others)} and {last}.{hint}"


def _usual_tool(tool: Any) -> Any:
    is_declared = isinstance(tool, dict) and isinstance(tool.get("effect"), str)
    return tool | {"effect": keyword(tool["effect"])} if is_declared else tool


def _is_one_key_mapping(entry: Any) -> bool:
    return isinstance(entry, dict) and len(entry) == 1 and all(isinstance(value, dict) for value in entry.values())
