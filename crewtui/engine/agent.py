"""The agent loop: ask the model, run the tools that it calls, and ask again until it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from ..capture import spans
from ..definition.models import Agent
from ..definition.outputs import AgentAction, AgentFinish
from ..wire.protocol import Json
from .hooks import fire
from .team import Team
from .tools import OfferedTool, carry_out

MAX_IDENTICAL_ROUNDS = 5
MAX_EMPTY_REPLIES = 6
_ANSWER_MARK = "Final Answer:"


class AgentRun:
    def __init__(self, team: Team, agent: Agent, tools: Sequence[OfferedTool]) -> None:
        self.team, self.agent = team, agent
        self.tools = {tool.name: tool for tool in tools}
        self.schemas = [tool.schema() for tool in self.tools.values()]

    def answer(self, prompt: str, params: Json | None = None) -> str:
        agent = self.agent
        persona = self.team.prompts("slices.role_playing", role=agent.role, goal=agent.goal, backstory=agent.backstory)
        messages = [{"role": "system", "content": persona}, {"role": "user", "content": prompt}]
        loop = partial(self._loop, messages, params or {})
        if not (limit := agent.max_execution_time):
            return loop()
        return spans.within_time_limit(limit, loop, agent.role)

    def _loop(self, messages: list[Json], params: Json) -> str:
        rounds = identical = empty = 0
        last_calls: list[tuple[str, str]] = []
        forced = False
        while True:
            if not forced and (rounds >= self.agent.max_iter or identical >= MAX_IDENTICAL_ROUNDS):
                forced = True
                messages.append({"role": "user", "content": self.team.prompts("errors.force_final_answer")})
            reply = self.team.models.call(self.agent, messages, [] if forced else self.schemas, params, forced)
            text = reply.get("content") or ""
            if reply.get("tool_calls") and not forced:
                calls = [(call["function"]["name"], call["function"]["arguments"]) for call in reply["tool_calls"]]
                rounds, identical, last_calls = rounds + 1, identical + 1 if calls == last_calls else 1, calls
                messages += [reply, *self._run_tools(reply["tool_calls"], text)]
            elif text.strip():
                if not self.tools and _ANSWER_MARK in text:
                    text = text.rpartition(_ANSWER_MARK)[2].strip()
                self._report_step(AgentFinish(text))
                return text
            elif (empty := empty + 1) == MAX_EMPTY_REPLIES:
                raise RuntimeError(f"the model of {self.agent.role} sent {empty} empty replies")

    def _run_tools(self, calls: list[Json], thought: str) -> list[Json]:
        texts = carry_out(self.team, self.agent, self.tools, [call["function"] for call in calls])
        for call, text in zip(calls, texts, strict=True):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            self.team.narrate(self.agent, f"{name} {arguments}", text)
            self._report_step(AgentAction(thought, name, arguments, text))
        pairs = zip(calls, texts, strict=True)
        return [{"role": "tool", "tool_call_id": call["id"], "content": text} for call, text in pairs]

    def _report_step(self, step: AgentAction | AgentFinish) -> None:
        if callback := self.agent.step_callback or self.team.crew.step_callback:
            fire(callback, step, asdict(step))
