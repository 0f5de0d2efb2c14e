"""Guardrails: functions, and sentences that a model checks."""

from __future__ import annotations

import json
from typing import Any

from pydantic import BaseModel

from ..capture import spans
from ..capture.fingerprint import name_of, where
from ..definition.models import Agent, Guardrail
from ..definition.outputs import TaskOutput
from ..wire.protocol import Json
from .hooks import call
from .structured import parse_as, response_format
from .team import Team


class Verdict(BaseModel, defer_build=True):
    valid: bool
    feedback: str | None = None


def judge(team: Team, agent: Agent, guardrail: Guardrail, output: TaskOutput) -> tuple[bool, str]:
    """(True, the output to keep) or (False, feedback). If the check itself fails, this raises."""

    def work(request: Json) -> Json:
        raw = request["output"]
        if isinstance(guardrail, str):
            prompt = team.prompts("slices.guardrail", requirement=guardrail, answer=raw)
            try:
                verdict: Any = parse_as(Verdict, team.models.say(agent, prompt, response_format(Verdict)))
            except ValueError as error:
                raise ValueError(f"the guardrail couldn't be checked, because the model's reply {error}") from None
            return {"passed": verdict.valid, "value": raw if verdict.valid else verdict.feedback or guardrail}
        returned = call(guardrail, with_raw(output, raw))
        if not isinstance(returned, (tuple, list)) or len(returned) != 2:
            raise TypeError(f"guardrail {name_of(guardrail)} must return (True, value) or (False, feedback)")
        passed, value = returned
        if passed and value is None:
            raise TypeError(f"guardrail {name_of(guardrail)} returned (True, None). Return the value to keep")
        return {"passed": bool(passed), "value": _as_text(value, raw if passed else str(value))}

    name = " ".join(guardrail.split()) if isinstance(guardrail, str) else name_of(guardrail)
    result = spans.OpenSpan("guardrail", name, {"output": output.raw}, where=where(guardrail)).run(work)
    return result["passed"], result["value"]


def with_raw(output: TaskOutput, raw: str) -> TaskOutput:
    """The output that a check gets, after any edit to its request."""
    return output if raw == output.raw else output.model_copy(update={"raw": raw})


def _as_text(value: Any, otherwise: str) -> str:
    if isinstance(value, (str, TaskOutput)):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    return json.dumps(value, default=str) if isinstance(value, dict) else otherwise
