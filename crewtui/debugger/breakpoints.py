"""Breakpoints, `KIND[:NAME] [after] [if EXPR]`, and the file that keeps them between launches."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..definition.problems import suggest
from ..runs.errors import DebuggerError
from ..runs.flows import Flows
from ..runs.hashing import hashed
from ..runs.plan import Target
from ..runs.run import Span
from ..runs.span_text import estimated_tokens, request_text, result_text
from ..wire.kinds import KINDS
from ..wire.system import relative_path
from .expressions import Expression

_KINDS = [*sorted(KINDS), "agent", "error"]
_BEFORE = ("name", "agent", "task", "text", "args", "tokens", "hits", "state")
_AFTER = (*_BEFORE, "result", "error", "cost", "seconds")
_SYNTAX = re.compile(
    r"""(?P<kind>[^\s:]+)(?:\s*:\s*(?:"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<name>\S.*?)))?"""
    r"(?P<after>\s+after)?(?:\s+if\b(?P<condition>.*))?",
    re.DOTALL,
)
MAX_LENGTH = 2_000


@dataclass(eq=False)
class Breakpoint:
    kind: str
    name: str | None = None
    after: bool = False
    condition: Expression | None = None
    enabled: bool = True
    saved: bool = True  # one from -b lasts for that launch only
    hits: int = 0  # times it has paused a run
    passes: int = field(default=0, repr=False)  # times a span has matched, whether or not the condition held

    @classmethod
    def parse(cls, text: str) -> Breakpoint:
        if len(text) > MAX_LENGTH:
            raise DebuggerError(f"a breakpoint may have up to {MAX_LENGTH:,} characters, and this has {len(text):,}.")
        if not (found := _SYNTAX.fullmatch(text.strip())):
            raise DebuggerError("a breakpoint is KIND[:NAME] [after] [if EXPR], such as task:write")
        kind = found["kind"].lower()
        kind = "flow" if kind == "method" else kind
        if kind not in _KINDS:
            hint = suggest(kind, _KINDS) or f" The kinds are {', '.join(_KINDS)}."
            raise DebuggerError(f"{kind!r} is not a kind of breakpoint.{hint}")
        after = bool(found["after"]) or kind == "error"
        condition = None
        if found["condition"] is not None:
            condition = Expression(found["condition"], _AFTER)
            if not after:
                try:
                    Expression(found["condition"], _BEFORE)
                except DebuggerError:
                    raise DebuggerError("that is known only afterwards. Put `after` before `if`.") from None
        return cls(
            kind, re.sub(r"\\(.)", r"\1", found["quoted"]) if found["quoted"] else found["name"], after, condition
        )

    def __str__(self) -> str:
        name = self.name
        if name and re.search(r'^"|\s(after|if)\b', name):
            name = '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
        words = [f"{self.kind}:{name}" if name else self.kind, "after" if self.after and self.kind != "error" else ""]
        return " ".join(filter(None, [*words, f"if {self.condition.text}" if self.condition else ""]))

    def names(self, name: str | None, number: int | None = None) -> bool:
        if self.name is None or self.name == str(number):
            return True
        wanted, name = " ".join(self.name.casefold().split()), " ".join((name or "").casefold().split())
        return any(each == wanted or fnmatchcase(each, wanted) for each in (name, name.rpartition("/")[2]))

    def covers(self, span: Span) -> bool:
        if self.kind == "agent":
            return span.traits.container and not span.traits.frame and self.names(span.agent)
        if self.kind == "error":
            # Programs often expect a request or a file change to fail. If one doesn't, the span around it fails too.
            if span.traits.quiet and self.name is None:
                return False
            # An error passes up through its containers. Stop once, where it began.
            last = next((child for child in reversed(span.children) if not child.traits.quiet), None)
            passed_up = last and last.error == span.error
            return span.failed and not passed_up and self.names(span.name)
        return self.kind == span.kind and self.names(
            span.name, span.task.number if self.kind == "task" and span.task else None
        )


class Breakpoints:
    """One target's breakpoints. They go by name, so they outlive edits to the crew."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._items: list[Breakpoint] = []
        try:
            for text, enabled in json.loads(path.read_bytes()).items() if path and path.exists() else ():
                self._items.append(Breakpoint.parse(text))
                self._items[-1].enabled = enabled
        except (OSError, ValueError, AttributeError, DebuggerError) as error:
            raise DebuggerError(f"{relative_path(path or '.')} is damaged ({error}). Delete it to go on.") from None

    @classmethod
    def of_target(cls, target: Target, folder: Path | None) -> Breakpoints:
        """Those saved for a target in the journal's folder."""
        if folder is None:
            return cls(None)
        name = relative_path(Path(target.folder, target.path), folder)
        return cls(folder / f"breakpoints-{hashed(name)[:8]}.json")

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(list(self._items))  # a copy, since the run's thread reads them while the user changes them

    def add(self, text: str, saved: bool = True) -> Breakpoint:
        added = Breakpoint.parse(text)
        same = next((item for item in self if str(item) == str(added)), None)
        if same is None:
            added.saved = saved
            self._items.append(same := added)
        same.enabled = True
        self._save()
        return same

    def remove(self, breakpoint: Breakpoint) -> None:
        self._items.remove(breakpoint)
        self._save()

    def switch(self, breakpoint: Breakpoint) -> None:
        breakpoint.enabled = not breakpoint.enabled
        self._save()

    def on(self, kind: str, name: str, number: int | None = None) -> list[Breakpoint]:
        """The enabled breakpoints that single out this task, agent or tool."""
        return [item for item in self if item.enabled and item.kind == kind and item.name and item.names(name, number)]

    def toggle(self, kind: str, name: str, number: int | None = None) -> None:
        existing = self.on(kind, name, number)
        for item in existing:
            self.remove(item)
        if not existing:
            self.add(str(Breakpoint(kind, name)))

    def hit(self, span: Span, after: bool) -> str | None:
        """Why the run should pause here, if it should. A condition that fails pauses it too, and says so."""
        reasons = []
        for item in self:
            if not (item.enabled and item.after == after and item.covers(span)):
                continue
            item.passes += 1
            try:
                if item.condition is None or item.condition.holds(_values(span, after, item)):
                    item.hits += 1
                    reasons.append(f"breakpoint {item}")
            except DebuggerError as error:
                reasons.append(f"breakpoint condition {error}")
        return reasons[0] if reasons else None

    def _save(self) -> None:
        saved = {str(item): item.enabled for item in self if item.saved}
        if not self._path or not (saved or self._path.exists()):
            return
        try:
            draft = self._path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(saved, indent=1))
            draft.replace(self._path)
        except OSError as error:
            raise DebuggerError(f"the breakpoints can't be saved: {error.strerror}.") from None


def _flow_state(span: Span) -> dict[str, Any]:
    flows = Flows(span.run)
    kickoff = flows.kickoff_of(flows.method_around(span))
    return kickoff.state_at(span.run.now) if kickoff else {}


def _values(span: Span, after: bool, item: Breakpoint) -> dict[str, Any]:
    text = request_text(span)
    calls = [each for each in [span, *span.descendants()] if each.kind == "model"] if after else []
    return {
        "name": span.name,
        "agent": span.agent or "",
        "task": span.task.name if span.task else "",
        "text": text,
        "args": span.request.get("arguments", span.request),
        "tokens": sum(call.tokens for call in calls) or estimated_tokens(result_text(span) if after else text),
        "hits": item.passes,
        "state": _flow_state(span) if item.condition and "state" in item.condition.names else {},
        "result": result_text(span) if after else "",
        "error": span.error["message"] if span.error else "",
        "cost": sum(call.cost or 0 for call in calls),
        "seconds": span.seconds or 0,
    }
