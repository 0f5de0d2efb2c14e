"""Turning a child's messages into the spans of a run: their ids, places, keys and times."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from ..wire.messages import CONTAINERS, Json
from .journal import Journal
from .keys import hashed, request_digest
from .run import Detail, Run, Span
from .shapes import MAX_DEPTH, check_enter, check_outcome

_SURROGATES = re.compile("[\ud800-\udfff]")


class Recorder:
    def __init__(self, journal: Journal, run: Run, clock: Callable[[], float]) -> None:
        self._journal, self._run, self._clock = journal, run, clock
        self._counts: Counter[str] = Counter()
        self._wire_ids: dict[Span, int] = {}
        self._spans: dict[int, Span] = {}

    def span(self, wire_id: int) -> Span:
        return self._spans[wire_id]

    def wire_id(self, span: Span) -> int:
        return self._wire_ids[span]

    def enter(self, message: Json) -> Span:
        run, kind, request, info = self._run, message["kind"], message["request"], message["info"]
        check_enter(kind, request)
        parent = self._spans[message["parent"]] if message["parent"] else None
        if parent and sum(1 for _ in parent.ancestors()) >= MAX_DEPTH:
            raise ValueError(f"spans are nested past the limit of {MAX_DEPTH}")
        name = _one_line(message["name"])
        agent = _one_line(info.pop("agent", None) or "") or (parent.agent if parent else None)
        parent_id = parent.id if parent else None
        span = Span(
            run, len(run.spans) + 1, parent_id, kind, name, name if kind == "delegation" else agent, run.now + 1
        )
        span.own_detail = Detail("", "", "", self._journal.pieces.put(request), origin=run.id, info=info)
        run.add(span)
        span.detail.place = self._place(span)
        self._key(span)
        self._spans[message["id"]], self._wire_ids[span] = span, message["id"]
        run.moments.append(span.id)
        return span

    def change_request(self, span: Span, changes: Json) -> None:
        request = span.request | changes
        span.info.pop("cached", None)  # that was said of the old request
        if span.kind == "delegation":
            span.name = span.agent = _one_line(request["coworker"])
        elif span.kind == "model":
            span.name = _one_line(request["model"])
        span.detail.request = self._journal.pieces.put(request)
        self._key(span)

    def start(self, span: Span) -> None:
        """The span runs now, for the first time or as a retry."""
        if span.exited is not None:
            self._run.moments[span.exited] = 0
        span.started, span.exited, span.ended, span.failed = self._clock(), None, None, False
        span.detail.outcome = None

    def set_outcome(self, span: Span, outcome: Json) -> None:
        check_outcome(span.kind, outcome)
        span.detail.outcome = self._journal.pieces.put({"result": outcome["result"], "error": outcome["error"]})
        span.failed = outcome["error"] is not None
        if span.kind == "model" and not span.failed and (usage := outcome["result"].get("usage")):
            span.prompt_tokens, span.completion_tokens = usage["prompt_tokens"], usage["completion_tokens"]
            span.cost = outcome["result"].get("cost")
        elif span.kind == "task" and not span.failed and outcome["result"].get("skipped"):
            span.source = "skipped"

    def exit(self, span: Span) -> None:
        """A container exits again after an edit, since that may run its file and callbacks again."""
        if span.exited is not None and span.kind not in CONTAINERS:
            return
        if span.exited is not None:
            self._run.moments[span.exited] = 0
        span.exited, span.ended = self._run.now + 1, self._clock()
        self._run.moments.append(-span.id)

    def _place(self, span: Span) -> str:
        if span.kind == "task" and span.task:
            return span.task.place
        # The choice of model or coworker is part of a request, and may change while the place stays.
        step = span.kind if span.kind in ("model", "delegation", "crew") else f"{span.kind}:{span.name}"
        return self._numbered(f"{span.parent.detail.place}/{step}" if span.parent else step)

    def _key(self, span: Span) -> None:
        # A crew's name shapes no result, so renaming it costs nothing.
        path = [f"{each.kind}:{each.name}" for each in [span, *span.ancestors()] if each.kind != "crew"]
        span.detail.digest = request_digest(span.kind, span.request, span.info.get("volatile", ()))
        span.detail.key = self._numbered(hashed("\n".join([*path, span.detail.digest])))

    def _numbered(self, name: str) -> str:
        self._counts[name] += 1
        return f"{name}#{self._counts[name]}"


def _one_line(name: str) -> str:
    """Names are stored as SQLite text, which can't hold a lone surrogate."""
    return _SURROGATES.sub("\ufffd", " ".join(name.split()))
