"""Which spans a list of a run shows. Requests, file changes and stored state are left out unless they matter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ..runs.run import Run, Span
from ..wire.kinds import KINDS
from ..wire.notices import RECORDED_CLOCK

_QUIET = {name for name, kind in KINDS.items() if kind.quiet}


def is_routine(span: Span) -> bool:
    """Whether it went through with nothing to report. A write that a replay really made is worth seeing."""
    is_new_write = span.run.plan.base and span.source == "live" and span.traits.quiet and span.info.get("writes")
    return span.is_plumbing and not is_new_write and not span.info.get("stand_in")


def why_live(call: Span) -> str:
    what = call.kind if call.traits.choice else call.label  # a model's name is long, and says little here
    where = f" in {call.task.label}" if call.task else ""
    return f"First live call ({what}{where}): {call.info['why_live']}."


def clock_remark(log: str) -> str:
    """The line in which a replay said that it was given the recorded clock, if it did."""
    _, start, rest = log.partition(RECORDED_CLOCK)
    line = (start + rest.partition("\n")[0]).removeprefix("crewtui: ")
    return line[:1].upper() + line[1:]


class SpanListing:
    """It reads each span once, so it can follow a live run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.hidden: set[Span] = set()
        self.hidden_under: Counter[int | None] = Counter()  # by the parent's id
        self.first_live: Span | None = None  # of a replay; its info says why it was not served
        self._read = 0
        self._open: list[Span] = []  # not judged yet, since they haven't ended
        self._shown: dict[int | None, tuple[object, list[Span]]] = {}

    def read(self, now: int | None = None) -> SpanListing:
        now = self.run.now if now is None else now
        new = self.run.spans[self._read :]
        self._read += len(new)
        seeks_live = bool(self.run.plan.base and not self.first_live and self.run.format > 1)
        spans = self._open + [span for span in new if span.kind in _QUIET or (seeks_live and span.source == "live")]
        self._open = [span for span in spans if not span.done_by(now)]
        for span in spans:
            if not self.first_live and span.source == "live" and span.traits.served and "why_live" in span.info:
                self.first_live = span
            if span.done_by(now) and is_routine(span):
                self.hidden.add(span)
                self.hidden_under[span.parent_id] += 1
        return self

    def children(self, parent_id: int | None, also: Collection[Span] = ()) -> list[Span]:
        """The spans to list under a parent. Those in `also` are listed even if they are routine."""
        children = self.run.children.get(parent_id, [])
        if not self.hidden_under[parent_id]:
            return children
        wanted = {span for span in also if span.parent_id == parent_id and span in self.hidden}
        key = len(children), self.hidden_under[parent_id], wanted
        if parent_id not in self._shown or self._shown[parent_id][0] != key:
            self._shown[parent_id] = key, [span for span in children if span not in self.hidden or span in wanted]
        return self._shown[parent_id][1]
