"""The rules of a scripted model, `llm: script/replies.yaml`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, NonNegativeFloat, ValidationError, model_validator

from .problems import CrewError
from .validation import complaints
from .yaml_file import YamlFile

Phrases = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ToolCall(_Strict):
    name: str
    arguments: dict[str, Any] = {}


class Rule(_Strict):
    agent: str | None = None
    when: Phrases = []
    unless: Phrases = []
    text: str | None = None
    tool_calls: list[ToolCall] = []
    error: str | None = None
    seconds: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _replies(self) -> Self:
        if self.text is None and not self.tool_calls and not self.error:
            raise ValueError("a rule needs `text`, `tool_calls` or `error`.")
        return self

    def fits(self, role: str, request_text: str, can_call_tools: bool) -> bool:
        text = _folded(request_text)
        return (
            (self.agent is None or _folded(self.agent) == _folded(role))
            and (can_call_tools or not self.tool_calls)
            and all(_folded(phrase) in text for phrase in self.when)
            and not any(_folded(phrase) in text for phrase in self.unless)
        )


def load_script(path: Path) -> list[Rule]:
    file = YamlFile(path)
    if not isinstance(file.data, list):
        raise CrewError(file.problem((), "a scripted model is a list of rules."))
    rules, problems = [], []
    for index, entry in enumerate(file.data):
        for key in ("agent", "when", "unless", "text") if isinstance(entry, dict) else ():
            if isinstance(entry.get(key), bool):
                entry[key] = file.text((index, key))  # `text: no` is the word
        try:
            rules.append(Rule.model_validate(entry))
        except ValidationError as error:
            problems += [file.problem((index, *at), message) for at, message in complaints(error, Rule)]
    if problems:
        raise CrewError(*problems)
    return rules


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
