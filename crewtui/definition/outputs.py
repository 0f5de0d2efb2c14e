"""What tasks and crews give back, under CrewAI's field names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict


class _Output(BaseModel):
    model_config = ConfigDict(defer_build=True)

    raw: str = ""
    json_dict: dict[str, Any] | None = None
    pydantic: BaseModel | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.json_dict or (self.pydantic.model_dump() if self.pydantic else {})

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __str__(self) -> str:
        return self.raw


class TaskOutput(_Output):
    name: str | None = None
    description: str = ""
    expected_output: str = ""
    agent: str = ""
    skipped: bool = False


@dataclass
class TokenUsage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    successful_requests: int = 0


class CrewOutput(_Output):
    tasks_output: list[TaskOutput]
    token_usage: TokenUsage


@dataclass(frozen=True)
class AgentAction:
    """What a step callback gets after a tool call."""

    thought: str
    tool: str
    tool_input: str
    result: str


@dataclass(frozen=True)
class AgentFinish:
    """What a step callback gets with an agent's answer."""

    output: str
