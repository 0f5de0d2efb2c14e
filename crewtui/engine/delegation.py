"""The two tools by which an agent hands work, or a question, to a coworker."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from ..definition.models import Agent
from ..wire.protocol import Json
from .agent import AgentRun
from .call_spans import CallSpan
from .team import Team
from .tools import Announced, BadArguments, FunctionTool, function_schema, open_cached, open_failure


class UnknownCoworker(Exception):
    pass


@dataclass
class DelegationTool:
    team: Team
    coworkers: list[Agent]
    question: bool

    @property
    def name(self) -> str:
        return "ask_question_to_coworker" if self.question else "delegate_work_to_coworker"

    @property
    def _parameters(self) -> list[str]:
        return ["question" if self.question else "task", "context", "coworker"]

    @property
    def _roles(self) -> list[str]:
        return [coworker.role for coworker in self.coworkers]

    def schema(self) -> Json:
        prompts = self.team.prompts
        entry = "tools.ask_question" if self.question else "tools.delegate_work"
        properties = {key: {"type": "string", "description": prompts(f"tools.{key}")} for key in self._parameters}
        parameters = {"type": "object", "properties": properties, "required": self._parameters}
        return function_schema(self.name, prompts(entry, coworkers=", ".join(self._roles)), parameters)

    def open(self, team: Team, agent: Agent, arguments: Any) -> Announced:
        given = arguments if isinstance(arguments, dict) else {}
        if wrong := [key for key in self._parameters if not isinstance(given.get(key), str)]:
            problems = "; ".join(f"{key}: must be a string" for key in wrong)
            error = BadArguments(team.prompts("errors.bad_arguments", problems=problems))
            return open_failure(self.name, arguments, error)
        brief, context, asked_for = (given[key] for key in self._parameters)
        name = chosen.role if (chosen := self._find(asked_for)) else asked_for
        request = {"coworker": name, "task": brief, "context": context, "question": self.question}
        cache = team.cache_for(agent, pure=False)
        open_span = functools.partial(CallSpan, "delegation", name, offered=self._roles)
        return open_cached(cache, self.name, open_span, request, self._hand_over)

    def _hand_over(self, request: Json) -> str:
        prompts = self.team.prompts
        coworker = self._find(request["coworker"])
        if coworker is None:
            roles = ", ".join(self._roles)
            raise UnknownCoworker(prompts("errors.unknown_coworker", coworker=request["coworker"], coworkers=roles))
        sections = [prompts("slices.task", description=request["task"])]
        if request["context"]:
            sections.append(prompts("slices.context", context=request["context"]))
        return AgentRun(self.team, coworker, [*map(FunctionTool, coworker.tools)]).answer("\n\n".join(sections))

    def _find(self, asked_for: str) -> Agent | None:
        names = [asked_for]
        if asked_for.strip().startswith("[") and asked_for.strip().endswith("]"):
            names.append(asked_for.strip()[1:-1].split(",")[0])
        matches = (agent for name in names for agent in self.coworkers if _plain(agent.role) == _plain(name))
        return next(matches, None)


def delegation_tools(team: Team, coworkers: list[Agent]) -> list[DelegationTool]:
    return [DelegationTool(team, coworkers, question) for question in (False, True)] if coworkers else []


def _plain(role: str) -> str:
    return " ".join(role.replace('"', "").strip().strip("'").casefold().split())
