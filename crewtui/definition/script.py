"""A scripted model, `llm: script/replies.yaml`, which answers by rules.

Both engines use it, so it needs only Python 3.10 and what CrewAI brings: PyYAML and pydantic.
"""

from __future__ import annotations

import functools
import hashlib
import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from ..wire.payloads import CHARACTERS_PER_TOKEN
from ..wire.protocol import Json
from .problems import CrewError, KeyPath, Problem
from .validation import complaints
from .yaml_file import YamlFile

Model = TypeVar("Model", bound=BaseModel)
_SHORTEST_CACHED = 1024  # tokens
_FIRST_KEYS = {"agent", "when", "unless", "text", "tool_calls", "error", "seconds"}


def _joined(text: Any) -> Any:
    is_paragraphs = isinstance(text, list) and all(isinstance(each, str) for each in text)
    return "\n\n".join(each.strip("\n") for each in text) if is_paragraphs else text


Phrases = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class ScriptError(Exception):
    pass


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ToolCall(_Strict):
    name: str
    arguments: dict[str, Any] = {}


class Rule(_Strict):
    agent: str | None = None
    when: Phrases = []
    unless: Phrases = []
    text: Annotated[str | None, BeforeValidator(_joined)] = None
    tool_calls: list[ToolCall] = []
    error: str | None = None
    seconds: NonNegativeFloat = 0
    turn: PositiveInt | None = None
    chance: Annotated[float, Field(ge=0, le=1)] = 1

    @model_validator(mode="after")
    def _replies(self) -> Rule:
        if self.text is None and not self.tool_calls and not self.error:
            raise ValueError("a rule needs `text`, `tool_calls` or `error`.")
        return self

    def fits(self, role: str, folded_request: str, turn: int, can_call_tools: bool) -> bool:
        return (
            (self.agent is None or _folded(self.agent) == _folded(role))
            and self.turn in (None, turn)
            and (can_call_tools or not self.tool_calls)
            and all(_folded(phrase) in folded_request for phrase in self.when)
            and not any(_folded(phrase) in folded_request for phrase in self.unless)
        )


class Price(_Strict):
    """In dollars for a million tokens."""

    input: NonNegativeFloat = 0
    output: NonNegativeFloat = 0
    cached: NonNegativeFloat | None = None


class _Settings(_Strict):
    price: Price = Price()
    window: PositiveInt | None = None
    rules: list[Any]


class Script:
    def __init__(self, path: Path) -> None:
        self._name = path.name
        self._settings, self.rules = _read(YamlFile(path))
        # It is part of each request, so a key that a script doesn't use must leave its recordings as they are.
        written = [rule.model_dump(include=_FIRST_KEYS | rule.model_fields_set) for rule in self.rules]
        self.digest = hashlib.blake2b(json.dumps(written).encode(), digest_size=8).hexdigest()

    def reply(
        self,
        messages: list[Json],
        role: str,
        can_call_tools: bool,
        stream: Callable[[str], None] | None,
        seed: str = "",
    ) -> Json:
        """A model span's result. With `stream`, its words go there at the rule's pace.

        `seed` decides the rules that have a `chance`. With none they all fit, so a first run is always the same.
        """
        texts = [_text_of(message) for message in messages]
        replied_at = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        asked = " ".join(filter(None, map(_folded, texts)))
        draws = random.Random((seed + asked).encode(errors="replace"))
        fitting = (rule for rule in self.rules if rule.fits(role, asked, len(replied_at) + 1, can_call_tools))
        rule = next((rule for rule in fitting if not seed or draws.random() < rule.chance), None)
        if rule is None or rule.error:
            asker = f" from {role}" if role else ""
            raise ScriptError(rule.error if rule else f"no rule in {self._name} fits this request{asker}")
        message: Json = {"role": "assistant", "content": rule.text}
        for index, call in enumerate(rule.tool_calls):
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            call_id = f"call_{len(messages)}_{index}"
            message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
        if stream:
            words = re.findall(r"\s*\S+", rule.text or "") or [""]
            for word in words:
                time.sleep(rule.seconds / len(words))
                stream(word)
        sent_before = texts[: replied_at[-1]] if replied_at else []
        figures = self._figures(_tokens(texts), _tokens(sent_before), _tokens([_text_of(message)]))
        return {"message": message, "finish_reason": "tool_calls" if rule.tool_calls else "stop"} | figures

    def _figures(self, prompt: int, sent_before: int, completion: int) -> Json:
        """With a price for cached tokens, what the turn before sent counts as cached, as it does with providers."""
        price = self._settings.price
        cached = sent_before if price.cached is not None and sent_before >= _SHORTEST_CACHED else 0
        usage = {"prompt_tokens": prompt, "completion_tokens": completion} | (
            {"cached_tokens": cached} if cached else {}
        )
        cost = (prompt - cached) * price.input + cached * (price.cached or 0) + completion * price.output
        return {"usage": usage, "cost": cost / 1_000_000, "window": self._settings.window}


def _read(file: YamlFile) -> tuple[_Settings, list[Rule]]:
    has_settings = isinstance(file.data, dict) and "rules" in file.data
    if not (has_settings or isinstance(file.data, list)):
        raise CrewError(file.problem((), "a scripted model is a list of rules."))
    problems: list[Problem] = []

    def checked(model: type[Model], data: Any, path: KeyPath) -> Model | None:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            problems.extend(file.problem((*path, *at), message) for at, message in complaints(error, model))
            return None

    settings = checked(_Settings, file.data if has_settings else {"rules": file.data}, ())
    rules = []
    for index, entry in enumerate(settings.rules if settings else []):
        path: KeyPath = ("rules", index) if has_settings else (index,)
        for key in ("agent", "when", "unless", "text") if isinstance(entry, dict) else ():
            if isinstance(entry.get(key), bool):
                entry[key] = file.text((*path, key))  # `text: no` is the word
        rules.append(checked(Rule, entry, path))
    if problems or not settings:
        raise CrewError(*problems)
    return settings, [rule for rule in rules if rule]


def _text_of(message: Json) -> str:
    calls = [f"{call['function']['name']} {call['function']['arguments']}" for call in message.get("tool_calls") or []]
    return "\n".join([str(message.get("content") or ""), *calls])


def _tokens(texts: list[str]) -> int:
    return len("\n".join(texts)) // CHARACTERS_PER_TOKEN


@functools.lru_cache(maxsize=4096)  # each turn sends all the earlier messages again
def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
