"""What a service does as it starts, in the replay of one request. It is no part of that, so nobody is asked."""

from __future__ import annotations

from ..runs.run import Span
from .effects import Effects, has_failed, is_unservable
from .history import History, really_ran
from .outcomes import Verdict, answered, from_record

_OFFLINE = {
    "type": "ConnectionError",
    "module": "builtins",
    "message": "the replay is offline, and has no recording of it",
}
# A database refuses to make these twice, and the request may need them.
_HARMLESS_SQL = ("CREATE TABLE", "CREATE INDEX", "CREATE UNIQUE INDEX")


def start_up_verdict(span: Span, history: History, effects: Effects, offline: bool) -> Verdict | None:
    if not span.info.get("start_up") or span.kind not in ("request", "disk", "model"):
        return None
    if span.request.get("via") == "sql" and span.request["action"].upper().startswith(_HARMLESS_SQL) and not offline:
        return Verdict("live")
    if span.kind != "disk" and (record := _same_call(span, history)):
        return from_record(span, record, {}, "")
    if span.kind == "disk" or effects.writes(span):
        return Verdict("skipped", answered(None))
    return Verdict("skipped", {"result": None, "error": _OFFLINE}) if offline else Verdict("live")


def _same_call(span: Span, history: History) -> Span | None:
    """A recording holds what its imports did. A page also makes the same calls each time that it is drawn."""
    spans = (each for run in history.tree.runs for each in history.load(run.id).spans)
    same = (each for each in spans if (each.kind, each.detail.digest) == (span.kind, span.detail.digest))
    whole = (each for each in same if each.detail.outcome and really_ran(each) and not has_failed(each))
    return next((each for each in whole if not is_unservable(each)), None)
