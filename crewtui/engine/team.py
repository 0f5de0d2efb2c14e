"""What the agents of one run share: wording, models, the tool cache, memory, and who manages."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ..capture import spans
from ..capture.endpoints import EndpointUse, endpoint_use, without_endpoint
from ..definition.models import Agent, Crew, Task
from ..definition.prompts import Prompts
from ..definition.script_names import is_scripted
from ..definition.signatures import parameters_schema
from .hooks import code_info
from .models import Models

if TYPE_CHECKING:
    from .memory import Memory


class Team:
    def __init__(self, crew: Crew) -> None:
        self.crew = crew
        prompt_file = crew.folder / crew.prompt_file if crew.prompt_file else None
        self.prompts = Prompts(prompt_file)
        self.manager = self._choose_manager()
        # In Python a task may name an agent that `agents` doesn't list.
        listed = [self.manager, *crew.agents, *(task.agent for task in crew.tasks)]
        self.members = list(dict.fromkeys(agent for agent in listed if agent))
        self.models = Models(crew, self.members)
        self.files = [str(file) for file in [*crew.files, prompt_file, *self.models.scripts] if file]
        self.memory: Memory | None = None
        if crew.memory:
            from . import memory

            self.memory = memory.Memory(crew, self.models.credentials)
        self._caches: dict[Agent | None, dict[str, str]] = {}

    def prepare(self) -> None:
        """Refuse unusable tools before any model is called, and fingerprint code before its files can be edited."""
        crew = self.crew
        tools = [tool for agent in self.members for tool in agent.tools]
        tools += [tool for task in crew.tasks for tool in task.tools]
        hooks = [crew.step_callback, crew.task_callback, *(agent.step_callback for agent in self.members)]
        for tool in tools:
            parameters_schema(tool)
        if spans.attached():
            for function in filter(None, [*tools, *hooks, *(task.callback for task in crew.tasks)]):
                code_info(function)

    def endpoints(self) -> list[EndpointUse]:
        users = [(agent.role, self.models.llm_of(agent)) for agent in self.members]
        users += [("the embedder for memory", self.crew.embedder)] if self.crew.memory and self.crew.embedder else []
        return [
            without_endpoint(user, llm.model) if is_scripted(llm.model) else endpoint_use(user, llm.model, dict(llm))
            for user, llm in users
        ]

    def executor(self, task: Task) -> Agent:
        agent = self.manager or task.agent
        assert agent, "the rules give every task of a sequential crew an agent"
        return agent

    def coworkers(self, task: Task) -> list[Agent]:
        """The agents that this task's executor may delegate to."""
        if self.manager:
            return [task.agent] if task.agent not in (None, self.manager) and task.agent else self.crew.agents
        agent = self.executor(task)
        return [other for other in self.crew.agents if other is not agent] if agent.allow_delegation else []

    def cache_for(self, agent: Agent, pure: bool) -> dict[str, str] | None:
        shared = self.crew.cache or (self.crew.cache is None and pure)
        if agent.cache is False or not (shared or agent.cache):
            return None
        return self._caches.setdefault(None if shared else agent, {})

    def narrate(self, agent: Agent, event: str, text: str) -> None:
        if self.crew.verbose or agent.verbose:
            print(f"[{agent.role}] {event}: {text}".encode(errors="replace").decode(), file=sys.stderr)

    def _choose_manager(self) -> Agent | None:
        if self.crew.process != "hierarchical":
            return None
        if self.crew.manager_agent:
            return self.crew.manager_agent
        role, goal, backstory = (
            self.prompts(f"hierarchical_manager_agent.{key}") for key in ("role", "goal", "backstory")
        )
        manager = Agent(role=role, goal=goal, backstory=backstory, llm=self.crew.manager_llm)
        manager._where = self.crew.where
        return manager
