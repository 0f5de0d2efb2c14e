"""Where a piece of text entered a run, found by following it backwards from where it last appears."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..runs.edits import request_before_edit
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span
from ..runs.span_text import as_text, message_text, messages_kept, request_text, result_text
from ..wire.protocol import Json
from .leads import leads_of
from .origins import agent_outline, assignment
from .state_search import StateSearch
from .trail import Origin, Trail
from .typed_text import edited_calls

MAX_TEXT = 1_000

_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?")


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
    tracer = _Tracer(run, text)
    step: _Step | Origin | None = tracer.start(seen_in)
    path: list[Span] = []
    while isinstance(step, tuple):
        span, in_result = step
        path.append(span)
        step = tracer.behind_result(span) if in_result else tracer.behind_request(span)
    if step is None:
        return None
    worked_out = step.kind == "model" and _NUMBER.search(text)
    leads = leads_of(step.span, tracer.pattern) if worked_out else []
    fields = {span: tracer.state.found[span] for span in path if span in tracer.state.found}
    # A method that reads it, has a call work on it, and stores it again is listed where it stores it.
    path = [span for index, span in enumerate(path) if not (span.is_method and span in path[:index])]
    return Trail(step, list(dict.fromkeys(reversed(path))), tracer.pattern, fields, leads)


_Step = tuple[Span, bool]  # a span, and whether the text is in its result or in its request


class _Tracer:
    """Each step leads to an earlier moment, so a trail always ends."""

    def __init__(self, run: Run, text: str) -> None:
        self.run, self.pattern = run, pattern_for(text)
        self.state = StateSearch(run, self.pattern)
        self._longest_match = 2 * len(text)  # without spaces. Separators and zeros may lengthen a number
        self._searched: dict[tuple[str, str | None], bool] = {}  # by kind and stored value, which spans may share

    def start(self, seen_in: Span | None) -> _Step | None:
        if seen_in and (self._gave(seen_in) or self._got(seen_in)):
            return seen_in, self._gave(seen_in)
        if seen_in and (self.state.set_by(seen_in) or self.state.read_by(seen_in)):
            return seen_in, self.state.found[seen_in].is_set
        steps = (span for span in self._last_ended_first() if span.kind != "flow" and not span.traits.quiet)
        if last := next(filter(self._gave, steps), None):
            return last, True
        if first := self._first_to_get():
            return first, False
        others = (span for span in self._last_ended_first() if span.kind == "flow" or span.traits.quiet)
        if other := next((span for span in others if self._gave(span) or self._got(span)), None):
            return other, self._gave(other)
        held = (call for call in self.run.flow_spans if self.state.read_by(call) or self.state.set_by(call))
        return next(((call, self.state.found[call].is_set) for call in held), None)

    def behind_result(self, span: Span) -> _Step | Origin:
        typed = span.source == "given" or span.detail.original
        if typed and not self._has(as_text(span.run.store.value(span.detail.original)) if span.detail.original else ""):
            return Origin("human", "edit", span)
        if self.state.was_typed(span, "state_after"):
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
        if self._got(span) or self.state.read_by(span):
            return span, False
        if span.is_method:
            return self._from_argument(span) or Origin(
                "method" if span in self.state.found else "definition", span.name, span
            )
        if span.traits.quiet:
            return Origin("state" if span.kind == "state" else "request", span.name, span)
        return Origin(
            "model" if span.kind == "model" else "tool" if span.kind == "tool" else "definition", span.name, span
        )

    def behind_request(self, span: Span) -> _Step | Origin:
        if span.is_method:
            return self._behind_state(span)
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

    def _behind_state(self, call: Span) -> _Step | Origin:
        """Trace a text that a method found in the state, to the method that put it in that field."""
        source, is_edit = self.state.source_of(call)
        if is_edit:
            return Origin("human", "edit", source)
        if source is not call:
            return source, True
        first, name = self.state.first_call(call), self.state.held[call].name
        earlier = [each for each in self.run.spans[: first.id - 1] if each.done_by(first.entered) and each.task is None]
        if name not in self.run.plan.inputs and (giver := self._first_giver(earlier)):
            return giver, True
        is_input = name in first.info["facts"].get("inputs", ())
        return Origin("input", name, first) if is_input else Origin("definition", f"the state's field {name}", first)

    def _from_argument(self, call: Span) -> _Step | None:
        """A method is handed what the one before it returned."""
        earlier = (each for each in reversed(self.run.flow_spans) if each.done_by(call.entered) and self._gave(each))
        return next(((each, True) for each in earlier), None)

    def _behind_outgoing(self, span: Span) -> _Step | Origin:
        """Trace a text that the program sent or saved. It came from the call around that, or from an earlier one."""
        around = next((each for each in span.ancestors() if not each.traits.frame), None)
        if around and self._got(around):
            return around, False
        if around and around.kind == "tool":
            return Origin("tool", around.name, around)
        earlier = [each for each in reversed(self.run.spans[: span.id - 1]) if each.done_by(span.entered)]
        if around is None and (step := self._from_method(span)):
            return step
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
        if step := self._from_method(crew, span):
            return step
        outside = [each for each in self.run.spans[: crew.id - 1] if each.task is None and each.done_by(crew.entered)]
        # A value given on the command line can't have come from a request, even if some reply holds it too.
        typed = given in self.run.plan.inputs
        if giver := self._first_giver(
            [each for each in outside if each.kind != "flow" and not (typed and each.traits.quiet)]
        ):
            return giver, True
        return Origin("input", given, span) if given else Origin("definition", name, span)

    def _from_method(self, span: Span, inner: Span | None = None) -> _Step | None:
        """Trace a text that a Flow's method handed on. It had it from an earlier call of its own, or from the state."""
        if not ((call := span.parent) and call.is_method):
            return None
        if giver := self._first_giver([each for each in call.children if each.done_by(span.entered)]):
            return giver, True
        return (call, False) if self.state.read_by(call, request_text(span) + request_text(inner or span)) else None

    def _first_to_get(self) -> Span | None:
        """Of a prompt that goes on from one that lacked the text, only the end is searched."""
        lacking: dict[str | None, list[Json]] = {}  # by agent, its last prompt
        for span in self.run.spans:
            if span.kind == "model":
                messages = span.request["messages"]
                start, overlap = messages_kept(lacking.get(span.agent, []), messages), 0
                while start and overlap < self._longest_match:  # a match may begin in the messages before
                    start -= 1
                    overlap += sum(map(len, message_text(messages[start]).split()))
                if self._has(request_text(span, {"messages": messages[start:]})):
                    return span
                lacking[span.agent] = messages
            elif not span.traits.quiet and self._got(span):
                return span
        return None

    def _last_ended_first(self) -> Iterator[Span]:
        return (self.run.spans[-signed - 1] for signed in reversed(self.run.moments) if signed < 0)

    def _first_giver(self, spans: list[Span]) -> Span | None:
        steps = (span for span in spans if not span.traits.quiet and self._gave(span))
        return next(steps, None) or next(filter(self._brought, spans), None)

    def _brought(self, span: Span) -> bool:
        """Whether a request or a load brought it in, and didn't just echo what it was sent."""
        return span.traits.quiet and self._gave(span) and not self._got(span)

    def _gave(self, span: Span) -> bool:
        return span.exited is not None and self._is_in(span, span.detail.outcome, result_text)

    def _got(self, span: Span) -> bool:
        return self._is_in(span, span.detail.request, request_text)

    def _is_in(self, span: Span, stored: str | None, read: Callable[[Span], str]) -> bool:
        if (found := self._searched.get((span.kind, stored))) is None:
            found = self._searched[span.kind, stored] = self._has(read(span))
        return found

    def _has(self, text: str) -> bool:
        return self.pattern.search(text) is not None


def figures_in(text: str, limit: int = 20) -> list[str]:
    """The numbers in a text, longest first, since those are the likeliest to be asked about."""
    found = dict.fromkeys(number[0] for number in _NUMBER.finditer(text[:20_000]))
    return sorted(found, key=len, reverse=True)[:limit]
