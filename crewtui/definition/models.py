"""Crew, Agent and Task, under CrewAI's field names. docs/crew-files.md describes each field."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    model_validator,
)

from .crewai_keys import LACKING, USE_CREWAI, is_switched_off
from .tools import Tool, tool

DEFAULT_MODEL = "gpt-6-luna"  # as in CrewAI 1.15


class Process(StrEnum):
    sequential = "sequential"
    hierarchical = "hierarchical"


class LLM(BaseModel):
    """A model's name, and any other parameter that litellm's `completion` takes."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    model: str = Field(min_length=1)
    timeout: PositiveFloat = 600

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(provider := value.get("provider"), str):
            value = {key: item for key, item in value.items() if key != "provider"}
            if isinstance(name := value.get("model"), str) and not name.startswith(f"{provider}/"):
                value["model"] = f"{provider}/{name}"
        return {"model": value} if isinstance(value, str) else value

    @classmethod
    def default(cls) -> LLM:
        return cls(model=os.environ.get("MODEL") or os.environ.get("OPENAI_MODEL_NAME") or DEFAULT_MODEL)

    def __repr_args__(self) -> Any:
        return [("model", self.model)]  # the other parameters may include an API key


def _as_tool(value: Any) -> Any:
    if isinstance(value, (str, type)) or hasattr(value, "args_schema"):
        raise ValueError(f"the tool {getattr(value, 'name', value)!r}, not being a plain function, {USE_CREWAI}")
    if not callable(value):
        raise ValueError("a tool is a function, named as {python: module.name}")
    return tool(value)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) or callable(value) else value


Tools = list[Annotated[InstanceOf[Tool], BeforeValidator(_as_tool)]]
Hook = Callable[..., Any]
Guardrail = Hook | str


class _Definition(BaseModel):
    # An invalid value may be an API key, so error messages leave the value out.
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    kind: ClassVar[str]
    _where: tuple[str, int] | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _refuse_crewai_features(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {key: value for key, value in data.items() if not is_switched_off(cls.kind, key, value)}
        if lacking := [key for key in data if key in LACKING[cls.kind]]:
            raise ValueError(" ".join(f"`{key}` {USE_CREWAI}" for key in lacking))
        return data

    def model_post_init(self, context: Any) -> None:
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith("pydantic."):
            frame = frame.f_back
        self._where = frame.f_code.co_filename, frame.f_lineno

    @property
    def where(self) -> tuple[str, int] | None:
        """The file and line that define this."""
        return self._where

    def __eq__(self, other: object) -> bool:
        return self is other  # tasks with equal fields are still different tasks

    def __hash__(self) -> int:
        return id(self)


class Agent(_Definition):
    kind = "agent"

    role: str = Field(pattern=r"\S")
    goal: str
    backstory: str
    llm: LLM | None = None
    tools: Tools = []
    allow_delegation: bool = False
    max_iter: PositiveInt = 25
    max_retry_limit: NonNegativeInt = 2
    cache: bool | None = None
    verbose: bool = False
    max_rpm: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    max_execution_time: PositiveFloat | None = None
    step_callback: Hook | None = None
    guardrail: Guardrail | None = None
    guardrail_max_retries: NonNegativeInt = 3


class Task(_Definition):
    kind = "task"

    description: str
    expected_output: str
    name: str | None = Field(default=None, pattern=r"\S")
    agent: Agent | None = None
    context: list[Task] | None = None
    async_execution: bool = False
    tools: Tools = []
    output_json: type[BaseModel] | None = None
    output_pydantic: type[BaseModel] | None = None
    output_file: str | None = None
    create_directory: bool = True
    callback: Hook | None = None
    guardrail: Guardrail | None = None
    guardrails: Annotated[list[Guardrail], BeforeValidator(_as_list)] = []
    guardrail_max_retries: NonNegativeInt = 3
    human_input: bool = False
    markdown: bool = False


class ConditionalTask(Task):
    """Runs only if `condition` accepts the output of the task before it."""

    condition: Hook


ENGINE_KEYS = {"agent": list(Agent.model_fields), "task": list(Task.model_fields)}


class Crew(_Definition):
    """A crew as data. The public class, in engine/crew.py, also checks the rules and runs it."""

    kind = "crew"

    agents: list[Agent]
    tasks: list[Task]
    name: str = "crew"
    process: Process = Process.sequential
    inputs: dict[str, Any] = {}
    manager_llm: LLM | None = None
    manager_agent: Agent | None = None
    prompt_file: str | None = None
    verbose: bool = False
    cache: bool | None = None
    max_rpm: PositiveInt | None = None
    memory: bool = False
    embedder: LLM | None = None
    step_callback: Hook | None = None
    task_callback: Hook | None = None
    before_kickoff_callbacks: list[Hook] = []
    after_kickoff_callbacks: list[Hook] = []

    _folder: Path | None = PrivateAttr(default=None)
    _files: list[Path] = PrivateAttr(default=[])

    @property
    def folder(self) -> Path:
        """The folder of the crew's file, or else the working directory."""
        return self._folder or Path.cwd()

    @property
    def files(self) -> list[Path]:
        """The files that define the crew."""
        return self._files or ([Path(self._where[0])] if self._where else [])

    @model_validator(mode="before")
    @classmethod
    def _read_crewai_embedder(cls, data: Any) -> Any:
        """CrewAI spells it {provider, config: {model}}."""
        embedder = data.get("embedder") if isinstance(data, dict) else None
        if isinstance(embedder, dict) and isinstance(embedder.get("config"), dict):
            config = {"model" if key == "model_name" else key: value for key, value in embedder["config"].items()}
            return data | {"embedder": config | {key: embedder[key] for key in embedder.keys() - {"config"}}}
        return data
