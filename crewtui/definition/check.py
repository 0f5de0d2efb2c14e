"""Everything that can be found wrong with a crew's files without calling a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .crewai_keys import LACKING
from .loader import load_crew
from .models import Agent, ConditionalTask, Crew
from .problems import CrewError, Problem, suggest
from .prompts import Prompts
from .script import load_script
from .script_names import script_path
from .signatures import parameters_schema
from .yaml_file import YamlFile

_REQUIRED = {"agent": ("role", "goal", "backstory"), "task": ("description", "expected_output")}


def check_crew_file(path: Path) -> list[Problem]:
    try:
        crew = load_crew(path, Crew)
    except CrewError as error:
        return list(error.problems)
    agents = [*crew.agents, *filter(None, [crew.manager_agent])]
    models = [llm.model for llm in [crew.manager_llm, *(agent.llm for agent in agents)] if llm]
    checks: list[Callable[[], object]] = [partial(Prompts, crew.folder / crew.prompt_file)] if crew.prompt_file else []
    checks += [partial(load_script, script) for model in set(models) if (script := script_path(model, crew.folder))]
    checks += [partial(parameters_schema, tool) for tools in _tool_lists(crew) for tool in tools]
    problems = list(_doubts(crew, YamlFile(path.absolute())))
    for check in checks:
        try:
            check()
        except CrewError as error:
            problems += error.problems
    return list(dict.fromkeys(problems))


def _tool_lists(crew: Crew) -> list[list[Any]]:
    return [agent.tools for agent in crew.agents] + [task.tools for task in crew.tasks]


def _doubts(crew: Crew, file: YamlFile) -> Iterator[Problem]:
    for key in ("manager_llm", "manager_agent"):
        if getattr(crew, key) and crew.process == "sequential":
            yield file.problem((key,), f"`{key}` has no effect without `process: hierarchical`.", warning=True)
    if crew.embedder and not crew.memory:
        yield file.problem(("embedder",), "`embedder` has no effect without `memory: true`.", warning=True)
    roles: set[str] = set()
    for agent in crew.agents:
        if (role := " ".join(agent.role.lower().split())) in roles and agent.where:
            message = f"two agents have the role {agent.role.strip()!r}, so a delegation reaches only the first."
            yield Problem(message, file.name, agent.where[1], warning=True)
        roles.add(role)


def check_config_pair(folder: Path) -> list[Problem]:
    """A @CrewBase project's agents.yaml and tasks.yaml.

    Its Python code may add any key and define more agents and tasks, so only what no code can mend is an error.
    """
    problems: list[Problem] = []
    files: dict[str, YamlFile] = {}
    for kind in _REQUIRED:
        try:
            file = YamlFile((folder / f"{kind}s.yaml").absolute())
        except CrewError as error:
            problems += error.problems
            continue
        if isinstance(file.data, dict):
            files[kind] = file
        else:
            problems.append(file.problem((), f"this must be a mapping from each {kind}'s name to its keys."))
    for kind, file in files.items():
        for name, entry in file.data.items():
            for key, message, warning in _entry_problems(kind, entry, files):
                problems.append(file.problem((name, key), f"{kind} {name!r}: {message}", warning))
    return problems


def _entry_problems(kind: str, entry: Any, files: dict[str, YamlFile]) -> Iterator[tuple[str, str, bool]]:
    if not isinstance(entry, dict):
        yield "", "this must be a mapping of keys.", False
        return
    known = [*(Agent if kind == "agent" else ConditionalTask).model_fields, *LACKING[kind]]
    known += ["cache_handler", "tools_handler", "knowledge", "crew"] if kind == "agent" else []
    for key in entry:
        if key not in known:
            yield key, f"CrewAI has no {kind} key `{key}`, and ignores it.{suggest(key, known)}", True
    for key in _REQUIRED[kind]:
        if entry.get(key) is None:
            yield key, f"`{key}` is missing, so the Python code must give it.", True
        elif isinstance(entry[key], (dict, list)):
            yield key, f"`{key}` must be text. Put quotes around it, or YAML reads it as something else.", False
    if kind == "agent":
        return
    context = entry.get("context") or []
    if not isinstance(context, list):
        yield "context", f"`context` must be a list: [{context}].", False
        context = []
    for key, other, names in [("agent", "agent", [entry.get("agent")]), ("context", "task", context)]:
        defined = [str(name) for name in files[other].data] if other in files else None
        for name in names:
            if name and defined is not None and str(name) not in defined:
                message = f"{name!r} is not in {other}s.yaml, so it must be an @{other} method."
                yield key, message + suggest(name, defined), True
