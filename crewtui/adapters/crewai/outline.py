"""A crew's agents and tasks as data, for the debugger to show before any of them runs."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from ...capture.context import carried
from ...capture.overrides import overrides
from ...wire.names import one_line
from ...wire.payloads import AgentOutline, CrewRequest, TaskOutline
from .llms import hide_credentials, model_name
from .scope import as_data
from .source_lines import Sources
from .tool_info import tool_info

# The agent at work, if it was kicked off by itself. No crew announces it, so its model calls do.
standalone_agent: ContextVar[AgentOutline | None] = carried("standalone agent", None)


def outline(crew: Any, names: dict[int, str], sources: Sources) -> CrewRequest:
    process = str(getattr(crew.process, "value", crew.process))
    manager = crew.manager_agent if process == "hierarchical" else None
    workers = [*crew.agents, *(task.agent for task in crew.tasks if task.agent)]
    members = {id(agent): agent for agent in ([manager] if manager else []) + workers}
    agents = [agent_outline(agent, agent is manager, len(crew.agents) > 1, sources) for agent in members.values()]
    if process == "hierarchical" and not manager:
        agents.insert(0, _default_manager(crew))
    for owner in [*members.values(), *crew.tasks]:
        for tool in owner.tools or []:
            tool_info(tool)  # stamp its code now, before the user can edit the file
    tasks = [_task(task, names, sources) for task in crew.tasks]
    inputs = {str(key): as_data(value) for key, value in (crew._inputs or {}).items()}
    return {"process": process, "inputs": inputs, "agents": agents, "tasks": tasks}


def written_role(agent: Any) -> str:
    """The role before inputs were filled in."""
    return str(getattr(agent, "_original_role", None) or agent.role)


def agent_outline(agent: Any, is_manager: bool, has_coworkers: bool, sources: Sources) -> AgentOutline:
    hide_credentials(agent.llm)
    return {
        "role": one_line(agent.role),
        "goal": agent.goal,
        "backstory": agent.backstory,
        "model": model_name(agent.llm),
        "tools": [tool.name for tool in agent.tools or []],
        "manager": is_manager,
        "delegates": is_manager or bool(agent.allow_delegation and has_coworkers),
        "where": sources.place_of("role", written_role(agent)),
    }


def _default_manager(crew: Any) -> AgentOutline:
    """CrewAI makes this agent only after the crew's span has opened."""
    from crewai.utilities.i18n import I18N

    wording = I18N(prompt_file=crew.prompt_file)
    role, goal, story = (wording.retrieve("hierarchical_manager_agent", key) for key in ("role", "goal", "backstory"))
    model = overrides.model or model_name(crew.manager_llm)
    return {
        "role": role,
        "goal": goal,
        "backstory": story,
        "model": model,
        "tools": [],
        "manager": True,
        "delegates": True,
        "where": None,
    }


def _task(task: Any, names: dict[int, str], sources: Sources) -> TaskOutline:
    context = None  # means all earlier tasks. CrewAI uses a marker object for that, and None for no task
    if task.context is None or isinstance(task.context, list):
        context = [names[id(source)] for source in task.context or [] if id(source) in names]
    written = getattr(task, "_original_description", None) or task.description
    return {
        "name": names[id(task)],
        "description": task.description,
        "expected_output": task.expected_output,
        "agent": one_line(task.agent.role) if task.agent else None,
        "is_async": bool(task.async_execution),
        "conditional": hasattr(task, "should_execute"),
        "structured": bool(task.output_json or task.output_pydantic),
        "context": context,
        "where": sources.place_of("description", written, task.name),
    }
