"""What a @CrewBase class says about its YAML files, read from its source. Nothing is imported."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Config:
    """A class's `agents_config` or `tasks_config`."""

    path: Path
    line: int  # where the class names the file, or where the class begins
    lookups: dict[str, int]  # the keys that its methods read, as in self.agents_config["poet"], with their lines


@dataclass
class CrewClass:
    name: str
    file: Path
    configs: dict[str, Config]  # by "agent" or "task"; one that is computed at run time is left out
    methods: dict[str, list[str]] | None  # by decorator; None if it may have others that its source doesn't show


def crew_classes(file: Path, text: str) -> Iterator[CrewClass]:
    if "CrewBase" not in text:
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return  # the program's own Python may be newer than ours; if it can't read the file either, it will say so
    aliases = {node.asname for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        if isinstance(node, ast.ClassDef) and "CrewBase" in map(_last_name, node.decorator_list):
            configs = {kind: config for kind in ("agent", "task") if (config := _config(node, file, kind))}
            methods = _methods(node)
            yield CrewClass(node.name, file, configs, None if node.bases or aliases & methods.keys() else methods)


def _config(node: ast.ClassDef, file: Path, kind: str) -> Config | None:
    attribute = f"{kind}s_config"
    name, line = f"config/{kind}s.yaml", node.lineno
    for statement in node.body:
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        if attribute in map(_last_name, targets) and (value := getattr(statement, "value", None)):
            if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
                return None
            name, line = value.value, statement.lineno
    if (node.bases and line == node.lineno) or any(_is_changed(each, attribute) for each in ast.walk(node)):
        return None
    lookups = {
        each.slice.value: each.lineno
        for each in ast.walk(node)
        if isinstance(each, ast.Subscript) and _last_name(each.value) == attribute
        if isinstance(each.slice, ast.Constant) and isinstance(each.slice.value, str)
    }
    return Config(file.parent / name, line, lookups)


def _is_changed(node: ast.AST, attribute: str) -> bool:
    """Whether a method assigns to the attribute, or to a key of it."""
    if not isinstance(node, (ast.Attribute, ast.Subscript)) or not isinstance(node.ctx, ast.Store):
        return False
    return _last_name(node if isinstance(node, ast.Attribute) else node.value) in (
        attribute,
        f"original_{attribute}_path",
    )


def _methods(node: ast.ClassDef) -> dict[str, list[str]]:
    methods: dict[str, list[str]] = defaultdict(list)
    for member in node.body:
        if isinstance(member, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            for decorator in member.decorator_list:
                methods[_last_name(decorator)].append(member.name)
        elif isinstance(member, ast.Assign) and isinstance(member.value, ast.Call):  # Report = output_json(Report)
            methods[_last_name(member.value.func)] += map(_last_name, member.targets)
    return methods


def _last_name(node: ast.AST | None) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))
