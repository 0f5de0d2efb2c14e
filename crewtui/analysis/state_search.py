"""Finding a text in a Flow's state: the field that holds it, and the method that put it there."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple

from ..runs.flows import ABSENT, Flows, Kickoff, steering
from ..runs.run import Run, Span
from ..runs.span_text import as_text


class StateField(NamedTuple):
    name: str
    text: str
    is_set: bool  # by this method; else the method found it there


class StateSearch:
    def __init__(self, run: Run, pattern: re.Pattern[str]) -> None:
        self._flows, self._pattern = Flows(run), pattern
        self.found: dict[Span, StateField] = {}  # what to say of each method on the trail
        self._arrivals: dict[Kickoff, list[int]] = {}
        self.held: dict[Span, StateField] = {}  # the field in which each found the text

    def set_by(self, call: Span, name: str | None = None) -> bool:
        """Whether the method put the text in a field that didn't have it."""
        kickoff = self._flows.kickoff_of(call)
        if not (kickoff and any(call.entered < at <= (call.exited or 0) for at in self._arrivals_in(kickoff))):
            return False
        for field, old, new in kickoff.changes(call):
            if name in (None, field) and self._is_in(new) and not self._is_in(old):
                self.found[call] = StateField(field, as_text(new), True)
                return True
        return False

    def read_by(self, call: Span, passed_on: str = "") -> bool:
        """Whether the state had the text as the method began.

        Of several fields, it is the one that is most like what the method passed on, and that its code names.
        """
        kickoff = self._flows.kickoff_of(call)
        if not (kickoff and any(at <= call.entered for at in self._arrivals_in(kickoff))):
            return False
        state, used = kickoff.state_at(call.entered), kickoff.facts(call).get("uses", ())
        texts = {name: as_text(value) for name, value in state.items() if self._is_in(value)}
        if not texts:
            return False
        passed_on = _letters(passed_on or (self.found[call].text if call in self.found else ""))
        name = max(texts, key=lambda name: (_letters(texts[name]) in passed_on, name in used))
        if name not in used and used and _letters(texts[name]) not in passed_on and passed_on:
            return False
        self.held[call] = StateField(name, texts[name], False)
        self.found.setdefault(call, self.held[call])
        return True

    def source_of(self, call: Span) -> tuple[Span, bool]:
        """The method that put the text in the field where this one found it, and whether a person did that there.

        If no method did, since it was there at kickoff, it is this one.
        """
        kickoff, name = self._flows.kickoff_of(call), self.held[call].name
        assert kickoff
        ends = [(each.exited, each, True) for each in kickoff.calls if each.done_by(call.entered)]
        starts = [(each.entered, each, False) for each in kickoff.calls_by(call.entered) if each.edited or each is call]
        for _, other, is_end in sorted([*ends, *starts], key=lambda each: -(each[0] or 0)):
            if not is_end and self.was_typed(other, "state", name):
                return other, True
            if is_end and self.set_by(other, name):
                return other, False
        return call, False

    def was_typed(self, call: Span, what: Literal["state", "state_after"], name: str | None = None) -> bool:
        name = name or (self.found[call].name if call in self.found else "")
        if not (call.is_method and self._is_in(steering(call).get(what, {}).get(name, ABSENT))):
            return False
        edit = next(edit for edit in call.run.plan.edits if edit.slot == (what, call.detail.place))
        return not self._is_in((edit.original or {}).get(name, ABSENT))

    def first_call(self, call: Span) -> Span:
        kickoff = self._flows.kickoff_of(call)
        return kickoff.calls[0] if kickoff else call

    def _arrivals_in(self, kickoff: Kickoff) -> list[int]:
        """The moments at which the text came into some field. Knowing them spares rebuilding the state at each call."""
        if kickoff not in self._arrivals:
            self._arrivals[kickoff] = [
                moment
                for moment, changes in kickoff.changes_by(kickoff.run.now)
                if any(self._is_in(change.get("value", change.get("added", ABSENT))) for change in changes.values())
            ]
        return self._arrivals[kickoff]

    def _is_in(self, value: Any) -> bool:
        return value is not ABSENT and self._pattern.search(as_text(value)) is not None


def _letters(text: str) -> str:
    """So that a text is recognised once it has been quoted or escaped."""
    return re.sub(r"\\[nrt]|\W", "", text)
