"""Which parts of a tool, and of the CrewAI objects that it holds, shape what it returns."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...capture import boundary
from ...capture.patching import Original, when_imported, wrap_method
from ...capture.tool_watch.contents import library_views
from ...capture.tool_watch.ownership import attributes_of, is_own_class, once_per_class, package_of
from ...capture.tool_watch.reachable import implied_names
from ...wire.stamps import path_stamp

CREWAI_PACKAGES = ("crewai", "crewai_tools")

# What the model is told of a tool, and CrewAI's own bookkeeping.
_NOT_SETTINGS = {
    *("name", "description", "description_updated", "args_schema", "result_schema", "env_vars", "func"),
    *("cache_function", "result_as_answer", "tool_failure_policy", "current_usage_count", "_usage_lock"),
}
_KNOWS = ("knowledge_sources", "skills")
# By the name of a base class. Anything else of CrewAI's is known by its class alone.
_DEFINED_BY = {
    "Crew": ("agents", "tasks", "process", "manager_agent", "manager_llm", "planning", "prompt_file", *_KNOWS),
    "BaseAgent": (
        *("role", "goal", "backstory", "llm", "tools", "max_iter", "allow_delegation", "guardrail", *_KNOWS),
        *("system_template", "prompt_template", "response_template", "reasoning"),
    ),
    "Task": (
        *("description", "expected_output", "agent", "tools", "context", "output"),
        *("output_json", "output_pydantic", "markdown", "guardrail", "guardrails"),
    ),
    "BaseLLM": (
        *("model", "temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "seed", "response_format"),
        *("frequency_penalty", "presence_penalty", "reasoning_effort", "thinking", "additional_params"),
    ),
    "Skill": ("path", "instructions", "resource_files"),
    "Knowledge": ("sources",),
    "BaseKnowledgeSource": ("content", "file_paths", "chunk_size", "chunk_overlap"),
    "TaskOutput": ("raw",),
    "CrewOutput": ("raw",),
}

_indexed: dict[int, tuple[Any, list[Any]]] = {}  # by the id of a RAG tool, what the program has added to it


@functools.cache
def install() -> None:
    library_views.append(_view)
    # A @CrewBase class reads its YAML files when it is made, and builds its crew from them later.
    implied_names["crew"] = ("agents_config", "tasks_config")
    when_imported("crewai_tools.tools.rag.rag_tool", lambda module: wrap_method(module.RagTool, "add", _note_indexed))


def is_tool(value: Any) -> bool:
    return "BaseTool" in _crewai_bases(type(value))


def settings_of(tool: Any) -> dict[str, Any]:
    """A library's private attributes are its own business, and a RAG tool's adapter is known by what it was given."""
    is_own = is_own_class(type(tool))
    held = {
        key: value
        for key, value in attributes_of(tool).items()
        if key not in _NOT_SETTINGS and (is_own or key[0] != "_")
    }
    if package_of(type(held.get("adapter"))) in CREWAI_PACKAGES:
        del held["adapter"]
    if not is_own and isinstance(files := attributes_of(tool).get("_files"), dict):  # a kickoff's input files
        held["files"] = {name: _input_file(file) for name, file in files.items()}
    if id(tool) in _indexed:
        held["documents"] = list(_indexed[id(tool)][1])
    return held


def schemas_of(tool: Any) -> Iterator[type]:
    """The project's own, whose validators and defaults are part of the call."""
    schemas = (getattr(tool, key, None) for key in ("args_schema", "result_schema"))
    return (each for each in schemas if isinstance(each, type) and is_own_class(each))


def name_for_the_model(tool: Any) -> str:
    sanitize = getattr(sys.modules.get("crewai.utilities.string_utils"), "sanitize_tool_name", str)
    return str(sanitize(tool.name))


def _view(value: Any) -> dict[str, Any] | None:
    if package_of(type(value)) not in CREWAI_PACKAGES:
        return None
    held = attributes_of(value)
    if is_tool(value):
        return settings_of(value) | {"func": held.get("func")}
    keys = next((_DEFINED_BY[base] for base in _crewai_bases(type(value)) if base in _DEFINED_BY), ())
    view = {key: held.get(f"_original_{key}") or held.get(key) for key in keys}
    if view.get("prompt_file"):  # CrewAI reads it once, and perhaps not in this tool
        with boundary.unwatched():
            view["prompt_file"] = _with_content(view["prompt_file"])
    return view


@once_per_class
def _crewai_bases(cls: type) -> list[str]:
    return [base.__name__ for base in cls.__mro__ if package_of(base) == "crewai"]


def _note_indexed(original: Original, tool: Any, *args: Any, **kwargs: Any) -> Any:
    """What a tool adds while it runs is watched like its other reads."""
    if not boundary.observations():
        with boundary.unwatched():
            added = [_with_content(each) for each in (*args, *kwargs.values())]
        _indexed.setdefault(id(tool), (tool, []))[1].extend(added)
    return original(tool, *args, **kwargs)


def _input_file(file: Any) -> Any:
    source = attributes_of(getattr(file, "source", file))
    with boundary.unwatched():
        return _with_content({key: source.get(key) for key in ("path", "data", "stream", "url")})


def _with_content(source: Any) -> Any:
    if isinstance(source, dict):
        return {key: _with_content(value) for key, value in source.items()}
    if not (isinstance(source, (str, Path)) and os.path.exists(source)):  # noqa: PTH110  (it takes any text)
        return source
    path = Path(source)
    inside = (
        file
        for file in path.rglob("*")
        if not any(part.startswith((".", "__")) for part in file.relative_to(path).parts)
    )
    return [source, *(path_stamp("file", file) for file in [path, *sorted(inside)])]
