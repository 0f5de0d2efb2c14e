"""Where a piece of text entered a run, found by following it backwards from where it last appears."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..runs.edits import request_before_edit, which_call
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span
from ..runs.span_text import as_text, request_text, result_text
from ..wire.protocol import Json
from .figures import is_stand_in
from .origins import agent_outline, assignment
from .typed_text import edited_calls

OriginKind = Literal["input", "definition", "tool", "model", "human", "memory", "request", "state"]
MAX_TEXT = 1_000

_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?")


@dataclass(frozen=True)
class Origin:
    kind: OriginKind
    name: str
    span: Span

    @property
    def sentence(self) -> str:
        task = f" in {self.span.task.label}" if self.span.task else ""
        edited = which_call(self.span) or self.span.label
        edit = f", in an edit of {'the task' if self.span.kind == 'task' else edited}" if self.name == "edit" else ""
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
        }[self.kind] + unmade


@dataclass(frozen=True)
class Trail:
    origin: Origin
    path: list[Span]  # from the origin onwards
    pattern: re.Pattern[str]

    def excerpt(self, span: Span, around: int = 40) -> tuple[str, str, str]:
        """The text as a span has it, with what stands before and after."""
        for text in (result_text(span), request_text(span)):
            if found := self.pattern.search(text):
                return text[max(found.start() - around, 0) : found.start()], found[0], text[found.end() :][:around]
        return "", "", ""

    def to_json(self) -> Json:
        task = self.origin.span.task
        origin = {"kind": self.origin.kind, "name": self.origin.name, "task": task and task.name}
        return {"origin": origin, "path": [span.id for span in self.path]}


def pattern_for(text: str) -> re.Pattern[str]:
    """Ignores case and spacing. A number matches with or without separators, and never inside a longer one."""
    if not text.strip() or len(text) > MAX_TEXT:
        raise DebuggerError(f"give from 1 to {MAX_TEXT:,} characters to look for.")
    parts, position, text = list[str](), 0, text.strip()
    for number in _NUMBER.finditer(text):
        parts += map(re.escape, "".join(text[position : number.start()].split()))
        whole, decimals = number[1].replace(",", ""), (number[2] or "").rstrip("0")
        groups = [whole[max(end - 3, 0) : end] for end in range(len(whole), 0, -3)]
        digits = r"[,\s]?".join(reversed(groups)) + (rf"\.{decimals}0*" if decimals else r"(?:\.0+)?")
        # The first digit leads, so that the search can skip ahead to it.
        start = digits[0] + (r"(?<!\d\d)(?<!\d[.,]\d)" if number.start() == 0 else "")
        parts.append(start + digits[1:] + (r"(?!\d|[.,]\d)" if number.end() == len(text) else ""))
        position = number.end()
    parts += map(re.escape, "".join(text[position:].split()))
    return re.compile(r"(?:\s|\\n)*+".join(parts), re.IGNORECASE)


def why(run: Run, text: str, seen_in: Span | None = None) -> Trail | None:
    tracer = _Tracer(run, pattern_for(text))
    step: _Step | Origin | None = tracer.start(seen_in)
    path: list[Span] = []
    while isinstance(step, tuple):
        span, in_result = step
        path.append(span)
        step = tracer.behind_result(span) if in_result else tracer.behind_request(span)
    if step is None:
        return None
    return Trail(step, list(dict.fromkeys(reversed(path))), tracer.pattern)


_Step = tuple[Span, bool]  # a span, and whether the text is in its result or in its request


class _Tracer:
    """Each step leads to an earlier moment, so a trail always ends."""

    def __init__(self, run: Run, pattern: re.Pattern[str]) -> None:
        self.run, self.pattern = run, pattern

    def start(self, seen_in: Span | None) -> _Step | None:
        if seen_in and (self._gave(seen_in) or self._got(seen_in)):
            return seen_in, self._gave(seen_in)
        steps = (span for span in self._last_ended_first() if span.kind != "flow" and not span.traits.quiet)
        if last := next(filter(self._gave, steps), None):
            return last, True
        if first := next((span for span in self.run.spans if not span.traits.quiet and self._got(span)), None):
            return first, False
        others = (span for span in self._last_ended_first() if span.kind == "flow" or span.traits.quiet)
        return next(((span, self._gave(span)) for span in others if self._gave(span) or self._got(span)), None)

    def behind_result(self, span: Span) -> _Step | Origin:
        typed = span.source == "given" or span.detail.original
        if typed and not self._has(as_text(span.run.store.value(span.detail.original)) if span.detail.original else ""):
            return Origin("human", "edit", span)
        if span.traits.container or span.children:
            # A tool's requests are left out, so that the answer is the same in a replay, where it makes none.
            givers = [child for child in span.children if not child.traits.quiet and self._gave(child)]
            if not givers and span.kind != "tool":
                givers = [child for child in span.children if self._brought(child)]
            if span.kind != "crew" and (models := [child for child in givers if child.kind == "model"]):
                givers = models
            if givers:
                return givers[-1], True
        if span.kind in ("memory", "human"):
            return Origin("memory" if span.kind == "memory" else "human", span.name, span)
        if self._got(span):
            return span, False
        if span.traits.quiet:
            return Origin("state" if span.kind == "state" else "request", span.name, span)
        return Origin(
            "model" if span.kind == "model" else "tool" if span.kind == "tool" else "definition", span.name, span
        )

    def behind_request(self, span: Span) -> _Step | Origin:
        if span.edited and not self._has(as_text(request_before_edit(span))):
            return Origin("human", "edit", span)
        for call in edited_calls(span) if span.kind == "model" else ():  # the conversation keeps an edited message
            if self._got(call) and not self._has(as_text(request_before_edit(call))):
                return call, False
        if span.kind == "crew":
            return self._from_definition(span, span.name)
        if span.kind == "task":
            return self._from_context(span) or self._from_definition(span, span.name)
        if span.traits.quiet:
            return self._behind_outgoing(span)
        earlier = [each for each in span.run.children[span.parent_id] if each.done_by(span.entered)]
        if span.kind != "model":  # arguments, a brief or an answer to check: the last reply wrote them
            reply = next((each for each in reversed(earlier) if each.kind == "model" and self._gave(each)), None)
            return (reply, True) if reply else self._from_definition(span, span.name)
        work, agent = assignment(span), agent_outline(span)
        if span.parent and span.parent.kind == "guardrail" and self._got(span.parent):
            return span.parent, False
        passers = [each for each in earlier if each.kind == "delegation" and self._gave(each) and self._got(each)]
        if passers:  # it went out to a coworker and came back
            return passers[-1], True
        if work and self._got(work):
            return work, False
        if agent and self._has("\n".join(agent[key] for key in ("role", "goal", "backstory"))):
            return self._from_definition(span, span.agent or span.name)
        if giver := self._first_giver(earlier):
            return giver, True
        return self._from_definition(span, work.name if work else span.name)

    def _behind_outgoing(self, span: Span) -> _Step | Origin:
        """Trace a text that the program sent or saved. It came from the call around that, or from an earlier one."""
        around = next((each for each in span.ancestors() if not each.traits.frame), None)
        if around and self._got(around):
            return around, False
        if around and around.kind == "tool":
            return Origin("tool", around.name, around)
        earlier = [each for each in reversed(self.run.spans[: span.id - 1]) if each.done_by(span.entered)]
        giver = self._first_giver([each for each in earlier if each.kind != "flow"])
        return (giver, True) if giver else Origin("definition", around.name if around else "the program", span)

    def _from_context(self, span: Span) -> _Step | None:
        if self._has(f"{span.request['description']}\n{span.request['expected_output']}"):
            return None
        names = [passage["task"] for passage in span.request["context"] if self._has(passage["text"])]
        done = [
            task.span for task in self.run.tasks if task.name in names and task.span and task.span.done_by(span.entered)
        ]
        givers = [each for each in done if each.parent_id == span.parent_id] or done
        giver = next((each for each in givers if self._gave(each)), None)
        return (giver, True) if giver else None

    def _from_definition(self, span: Span, name: str) -> _Step | Origin:
        """Trace a text that the user's code supplied. The code may have had it from an earlier crew or a person."""
        crew = span.enclosing("crew") or span
        inputs = crew.request.get("inputs", {}) if crew.kind == "crew" else {}
        given = next((key for key, value in inputs.items() if self._has(as_text(value))), None)
        outside = [each for each in self.run.spans[: crew.id - 1] if each.task is None and each.done_by(crew.entered)]
        # A value given on the command line can't have come from a request, even if some reply holds it too.
        typed = given in self.run.plan.inputs
        if giver := self._first_giver(
            [each for each in outside if each.kind != "flow" and not (typed and each.traits.quiet)]
        ):
            return giver, True
        return Origin("input", given, span) if given else Origin("definition", name, span)

    def _last_ended_first(self) -> Iterator[Span]:
        return (at[0] for moment in range(self.run.now, -1, -1) if (at := self.run.at(moment)) and at[1])

    def _first_giver(self, spans: list[Span]) -> Span | None:
        steps = (span for span in spans if not span.traits.quiet and self._gave(span))
        return next(steps, None) or next(filter(self._brought, spans), None)

    def _brought(self, span: Span) -> bool:
        """Whether a request or a load brought it in, and didn't just echo what it was sent."""
        return span.traits.quiet and self._gave(span) and not self._got(span)

    def _gave(self, span: Span) -> bool:
        return span.exited is not None and self._has(result_text(span))

    def _got(self, span: Span) -> bool:
        return self._has(request_text(span))

    def _has(self, text: str) -> bool:
        return self.pattern.search(text) is not None


def figures_in(text: str, limit: int = 20) -> list[str]:
    """The numbers in a text, longest first, since those are the likeliest to be asked about."""
    found = dict.fromkeys(number[0] for number in _NUMBER.finditer(text[:20_000]))
    return sorted(found, key=len, reverse=True)[:limit]
