"""The answer of `why`: where a text entered a run, and the spans that passed it on."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ..runs.edits import which_call
from ..runs.run import Span
from ..runs.span_text import request_text, result_text
from ..wire.protocol import Json
from .figures import is_stand_in
from .leads import Lead
from .state_search import StateField

OriginKind = Literal["input", "definition", "tool", "model", "human", "memory", "request", "state", "method"]


@dataclass(frozen=True)
class Origin:
    kind: OriginKind
    name: str
    span: Span

    @property
    def sentence(self) -> str:
        task = f" in {self.span.task.label}" if self.span.task else ""
        wholes = {"task": "the task", "flow": f"the state at {self.span.name}"}
        edited = wholes.get(self.span.kind) or which_call(self.span) or self.span.label
        edit = f", in an edit of {edited}" if self.name == "edit" else ""
        unmade = " That result is a stand-in for a call that was not made." if is_stand_in(self.span) else ""
        return {
            "input": f"It came in as the input {self.name}.",
            "definition": f"It is written in the definition of {self.name}.",
            "tool": f"The tool {self.name} returned it{task}.",
            "model": f"{self.span.agent or self.name} ({self.name}) wrote it{task}, and it is nowhere in that prompt: "
            "the model worked it out or made it up.",
            "human": f"A person typed it{task}{edit}.",
            "memory": f"It was recalled from memory{task}.",
            "request": f"It came in the reply to {self.name}{task}.",
            "state": f"It was loaded from state that an earlier run had stored{task}.",
            "method": f"The code of {self.name} put it in the state. No call in it, and no field, had it before.",
        }[self.kind] + unmade


@dataclass(frozen=True)
class Trail:
    origin: Origin
    path: list[Span]  # from the origin onwards
    pattern: re.Pattern[str]
    fields: dict[Span, StateField]  # where a Flow's method has it in the state
    leads: list[Lead]  # where a model worked a figure out: the figures of its prompt

    def use_of_state(self, span: Span) -> str:
        field = self.fields.get(span)
        return f"{span.name} {'sets' if field.is_set else 'reads'} state.{field.name}" if field else ""

    def is_in_result(self, span: Span) -> bool:
        return self.fields[span].is_set if span in self.fields else bool(self.pattern.search(result_text(span)))

    def excerpt(self, span: Span, around: int = 40) -> tuple[str, str, str]:
        """The text as a span has it, with what stands before and after."""
        for text in [self.fields[span].text] if span in self.fields else [result_text(span), request_text(span)]:
            if found := self.pattern.search(text):
                return text[max(found.start() - around, 0) : found.start()], found[0], text[found.end() :][:around]
        return "", "", ""

    def to_json(self) -> Json:
        task = self.origin.span.task
        origin = {"kind": self.origin.kind, "name": self.origin.name, "task": task and task.name}
        leads = [{"figure": lead.figure, "part": lead.part, "context": "".join(lead.excerpt)} for lead in self.leads]
        fields = [{"span": span.id, "field": field.name, "set": field.is_set} for span, field in self.fields.items()]
        return {"origin": origin, "path": [span.id for span in self.path], "state": fields[::-1], "next": leads}
