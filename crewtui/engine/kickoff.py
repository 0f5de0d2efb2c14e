"""One run of a crew: fill in the inputs, then work through the tasks."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from ..capture import spans
from ..capture.child import project_sources
from ..capture.overrides import overrides
from ..definition.models import Agent, ConditionalTask, Crew, Task
from ..definition.outputs import CrewOutput, TaskOutput
from ..definition.placeholders import AGENT_TEXTS, TASK_TEXTS, fill
from ..definition.problems import CrewError, Problem
from ..definition.rules import task_names
from ..wire.names import PLACEHOLDER, one_line
from ..wire.payloads import AgentOutline, CrewRequest, Passage, TaskOutline
from ..wire.project_files import project_path
from ..wire.protocol import Json, SpanInfo
from .hooks import call
from .task import TaskRun, output_path
from .team import Team

C = TypeVar("C", bound=Crew)


class Kickoff:
    def __init__(self, definition: Crew, inputs: Mapping[str, Any]) -> None:
        self.inputs = {**definition.inputs, **inputs, **overrides.inputs}
        for hook in definition.before_kickoff_callbacks:
            changed = call(hook, self.inputs)
            self.inputs = self.inputs if changed is None else changed
        self.crew = crew = copy_of(definition)
        self.names = dict(zip(crew.tasks, task_names(crew), strict=True))
        self.team = Team(crew)
        self._fill_placeholders()
        self.team.prepare()
        self.outputs: dict[Task, TaskOutput] = {}

    def run(self) -> CrewOutput:
        final: list[Any] = []

        def work(_request: Json) -> Json:
            self._execute_tasks()
            final.append(output := self._crew_output())
            return {"raw": getattr(output, "raw", str(output)), "json_dict": getattr(output, "json_dict", None)}

        sources = [*map(project_path, self.team.files), *project_sources()] if spans.attached() else []
        info: SpanInfo = {"sources": sources}
        if overrides.checking:
            info["facts"] = {"endpoints": self.team.endpoints()}
        limits = {"": self.crew.max_rpm} | {one_line(agent.role): agent.max_rpm for agent in self.team.members}
        if rates := {role: most for role, most in limits.items() if most}:  # a batch keeps these across all its runs
            info.setdefault("facts", {})["max_rpm"] = rates
        spans.OpenSpan("crew", self.crew.name, self._outline(), **info).run(work)
        output: CrewOutput = final[-1]
        return output

    def _execute_tasks(self) -> None:
        """Sequential and hierarchical crews share this loop. They differ only in which agent does each task."""
        running: dict[Task, Future[TaskOutput]] = {}
        for task in self.crew.tasks:
            if not task.async_execution:
                self._collect(running)
            if self.team.memory and not running:
                self.team.memory.settle()
            previous = next(reversed(self.outputs), None)
            # The span opens here, not in the thread, so that the debugger meets tasks in their order.
            run = TaskRun(self.team, task, self.names[task], self._context_for(task))
            tested = (self.names[previous], self.outputs[previous]) if previous else None
            if task.async_execution:
                running[task] = spans.in_thread(run.execute)
            else:
                self.outputs[task] = run.execute(tested)
        self._collect(running)

    def _collect(self, running: dict[Task, Future[TaskOutput]]) -> None:
        for future in running.values():
            future.exception()  # wait for them all, so that their calls are recorded before a failure ends the run
        self.outputs |= {task: future.result() for task, future in running.items()}
        running.clear()

    def _context_for(self, task: Task) -> list[Passage]:
        sources = task.context
        if sources is None:
            sources = list(self.outputs)[-1:] if task.async_execution else list(self.outputs)
        return [{"task": self.names[source], "text": raw} for source in sources if (raw := self.outputs[source].raw)]

    def _crew_output(self) -> Any:
        outputs = list(self.outputs.values())
        last = next((output for output in reversed(outputs) if output.raw), None)
        if last is None:
            raise RuntimeError("every task's output is empty, so the crew has no result")
        result = CrewOutput(
            raw=last.raw,
            json_dict=last.json_dict,
            pydantic=last.pydantic,
            tasks_output=outputs,
            token_usage=replace(self.team.models.usage),
        )
        for hook in self.crew.after_kickoff_callbacks:
            changed = call(hook, result)
            result = result if changed is None else changed
        return result

    def _fill_placeholders(self) -> None:
        missing: dict[str, Problem] = {}
        owners: list[Agent | Task] = [*self.team.members, *self.crew.tasks]
        for owner in owners:
            for key in AGENT_TEXTS if isinstance(owner, Agent) else TASK_TEXTS:
                if (text := getattr(owner, key)) is None:
                    continue
                for name in PLACEHOLDER.findall(text):
                    if name not in self.inputs:
                        message = f"`{key}` uses {{{name}}}, which has no value. Give it with -i {name}=VALUE."
                        missing.setdefault(name, Problem(message, *_place(owner) or ()))
                filled = fill(text, self.inputs)
                setattr(owner, key, " ".join(filled.split()) if key == "role" else filled)
        if missing:
            raise CrewError(*missing.values(), missing_inputs=missing)
        for task in self.crew.tasks:
            if task.output_file and not output_path(task, self.crew.folder):
                message = f"`output_file` must lie inside the crew's folder, but it is {task.output_file}"
                raise CrewError(Problem(message, *_place(task) or ()))

    def _outline(self) -> CrewRequest:
        team = self.team
        agents: list[AgentOutline] = [
            {
                "role": agent.role,
                "goal": agent.goal,
                "backstory": agent.backstory,
                "model": team.models.llm_of(agent).model,
                "tools": [tool.name for tool in agent.tools],
                "manager": agent is team.manager,
                "delegates": agent is team.manager or (agent.allow_delegation and len(self.crew.agents) > 1),
                "where": _place(agent),
            }
            for agent in team.members
        ]
        tasks, last_sync = list[TaskOutline](), list[str]()
        for task, name in self.names.items():
            listed = None if task.context is None else [self.names[source] for source in task.context]
            tasks.append(
                {
                    "name": name,
                    "description": task.description,
                    "expected_output": task.expected_output,
                    "agent": task.agent.role if task.agent else None,
                    "is_async": task.async_execution,
                    "conditional": isinstance(task, ConditionalTask),
                    "structured": bool(task.output_json or task.output_pydantic),
                    "context": last_sync if listed is None and task.async_execution else listed,
                    "where": _place(task),
                }
            )
            last_sync = last_sync if task.async_execution else [name]
        return {"process": self.crew.process.value, "inputs": self.inputs, "agents": agents, "tasks": tasks}


def copy_of(crew: C) -> C:
    """New agents and tasks that refer to one another as the old ones did. Code and models are shared."""
    twins: dict[int, Any] = {}

    def twin(value: Any) -> Any:
        if isinstance(value, list):
            return [twin(item) for item in value]
        if not isinstance(value, (Agent, Task, Crew)):
            return copy.copy(value) if isinstance(value, dict) else value
        if id(value) not in twins:
            twins[id(value)] = value.model_copy(update={key: twin(item) for key, item in value})
        return twins[id(value)]

    copied: C = twin(crew)
    return copied


def _place(owner: Agent | Task) -> list[Any] | None:
    return [project_path(owner.where[0]), owner.where[1]] if owner.where else None
