"""Writing one run to the journal. It takes messages and stores spans, and needs no controller or child process."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import cast

from ..runs.plan import Edit
from ..runs.run import Detail, Run, Source, Span, Status
from ..runs.validation import MAX_DEPTH, check, check_outcome, check_request
from ..wire.names import one_line
from ..wire.protocol import Enter, Exit, Json, SpanInfo
from .journal import Journal
from .notes import Note
from .span_keys import SpanKeys


class RunWriter:
    """Each span goes through `enter`, `start` and `finish`, and the run ends with `end`.

    The secrets in the messages must be hidden already.
    """

    def __init__(self, journal: Journal, run: Run, clock: Callable[[], float]) -> None:
        self.run, self.secrets = run, journal.secrets_of(run)
        self._journal, self._clock = journal, clock
        self.keys = SpanKeys(journal, run)
        self._wire_ids: dict[Span, int] = {}
        self._spans: dict[int, Span] = {}
        self._checked_info: SpanInfo = {}

    def span(self, wire_id: int) -> Span:
        return self._spans[wire_id]

    def wire_id(self, span: Span) -> int:
        return self._wire_ids[span]

    def enter(self, message: Enter) -> Span:
        """Add a span to the run. It is stored when it starts, or by `save`."""
        run, kind, request = self.run, message["kind"], message["request"]
        reference = self._journal.values.put(request)
        if (digest := self.keys.known_digest(kind, reference)) is None:
            check_request(kind, request)
        if message["info"] != self._checked_info:
            check(message["info"], SpanInfo, "info")
            self._checked_info = message["info"]
        info = {key: value for key, value in message["info"].items() if key not in ("agent", "format_1")}
        parent = self._spans[message["parent"]] if message["parent"] else None
        if parent and parent.id >= MAX_DEPTH and sum(1 for _ in parent.ancestors()) >= MAX_DEPTH:
            raise ValueError(f"spans are nested past the limit of {MAX_DEPTH}")
        name = one_line(message["name"])
        agent = one_line(message["info"].get("agent") or "") or (parent.agent if parent else None)
        agent = name if kind == "delegation" else agent
        span = Span(run, len(run.spans) + 1, parent.id if parent else None, kind, name, agent, run.now + 1)
        span.own_detail = Detail("", "", "", reference, origin=run.id, info=info)
        run.add(span)
        self.keys.give_place(span)
        self.keys.give_key(span, digest)
        self._spans[message["id"]], self._wire_ids[span] = span, message["id"]
        run.moments.append(span.id)
        is_first_frame = span.traits.frame and len(run.crews) + len(run.flow_spans) == 1
        if is_first_frame and (title := _title_of(span)):
            run.title = title
            self._journal.save_title(run)
        return span

    def change_request(self, span: Span, changes: Json) -> None:
        request = span.request | self.secrets.scrub(changes)
        span.info.pop("cached", None)  # that was said of the old request
        if span.traits.choice:
            span.name = one_line(request[span.traits.choice])
            span.agent = span.name if span.kind == "delegation" else span.agent
        span.detail.request = self._journal.values.put(request)
        self.keys.give_key(span)

    def start(
        self, span: Span, source: Source = "live", outcome: Json | None = None, record: Span | None = None
    ) -> None:
        """The span runs now, for the first time or as a retry. With `outcome`, that is handed to it instead.

        `record` is the earlier call that the outcome may have come from.
        """
        if span.exited is not None:
            self.run.moments[span.exited] = 0
        span.started, span.exited, span.ended, span.failed = self._clock(), None, None, False
        span.source, span.detail.outcome = source, None
        if outcome:
            self.set_outcome(span, outcome, record)
        if span.kind == "task":  # it does nothing by itself, and is stored with the first call in it
            self._journal.save_with_next(span)
        elif source == "live" or not span.traits.served:  # a live call must be on disk before it is made
            self.save(span, keep_run=span.traits.served and _is_worth_a_run(span))
        elif span.info.get("stand_in"):
            self.save(span, keep_run=True)
        else:
            self._journal.save_with_next(span)

    def finish(self, span: Span, message: Exit) -> None:
        """A container finishes again after an edit, since that may run its file and callbacks again."""
        first = span.exited is None
        self.keys.close(span)
        if not message.get("same"):
            self._store_outcome(span, cast(Json, message))
        if "facts" in message:
            span.info["facts"] = span.info.get("facts", {}) | message["facts"]
        if first or span.traits.container:
            if span.exited is not None:
                self.run.moments[span.exited] = 0
            span.exited, span.ended = self.run.now + 1, self._clock()
            self.run.moments.append(-span.id)
        if first and span.source == "live" and span.traits.container and not span.traits.frame:
            sources = {call.source for call in span.descendants() if call.kind in ("model", "tool")}
            span.source = "reused" if "reused" in sources and "live" not in sources else "live"
        if span.source == "reused" and span.traits.served and not span.failed and message.get("same"):
            self._journal.save_with_next(span)  # its result is safe in the run that it came from
        else:
            self.save(span, keep_run=span.kind == "task" or (span.failed and _is_worth_a_run(span)))

    def set_outcome(self, span: Span, outcome: Json, record: Span | None = None) -> None:
        """For one that a person typed or an earlier run recorded, which may hold a secret that is known only now."""
        hidden = self.secrets.scrub(outcome)
        # Pruning keeps the base of a live run, so a value that is stored for it can be shared as it is.
        is_stored = record and record.run.id == self.run.plan.base and record.run.store is self._journal
        self._store_outcome(
            span, hidden, record.detail.outcome if record and is_stored and record.outcome == hidden else None
        )

    def _store_outcome(self, span: Span, outcome: Json, reference: str | None = None) -> None:
        if reference is None:
            check_outcome(span.kind, outcome)
            stored: Json = {key: outcome[key] for key in ("result", "error", "observed") if key in outcome}
            reference = self._journal.values.put(stored)
        span.detail.outcome = reference
        span.failed = outcome["error"] is not None
        if span.kind == "model":
            reply = outcome.get("observed", {}).get("reply") if span.failed else outcome["result"]
            if reply and (usage := reply.get("usage")):
                span.prompt_tokens, span.completion_tokens = usage["prompt_tokens"], usage["completion_tokens"]
                span.cost = reply.get("cost")
        elif span.kind == "task" and not span.failed and outcome["result"].get("skipped"):
            span.source = "skipped"

    def save(self, span: Span, keep_run: bool = False) -> None:
        self._journal.save(span, keep_run)

    def note(self, notes: Iterable[Note]) -> None:
        self._journal.notes.add(self.run.id, notes)

    def set_edits(self, edits: tuple[Edit, ...]) -> None:
        self.run.plan = replace(self.run.plan, edits=edits)
        self._journal.save_plan(self.run)

    def set_log(self, log: str) -> None:
        self.run.log = log
        self._journal.save_log(self.run)

    def end(self, status: Status, error: Json | None = None, log: str = "") -> None:
        self.run.status, self.run.error, self.run.log = status, error, log
        if status == "finished" and self.run.spans and not self._journal.is_kept(self.run):
            self.save(self.run.spans[-1], keep_run=True)  # it has no tasks, and all its calls were served
        self._journal.end(self.run)


def _title_of(frame: Span) -> str:
    if frame.kind == "crew":
        return "" if frame.name == "crew" else frame.name
    return one_line(frame.info.get("facts", {}).get("outline", {}).get("name", ""))


def _is_worth_a_run(span: Span) -> bool:
    """A program that has only read a page or rewritten a file while loading has done nothing to remember."""
    return not span.traits.quiet or bool(span.info.get("writes")) or span.request.get("how") == "append"
