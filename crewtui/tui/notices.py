"""The one thing most worth saying under the panels."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ..analysis.listing import clock_remark, why_live
from ..runs.span_text import error_text
from .paint import Piece
from .view import View

KeyFor = Callable[[str], str]  # the key that performs an action
Guide = Callable[[View, KeyFor], str]  # what a newcomer should do next


def notice(view: View, key: KeyFor, changed: list[Path], guide: Guide | None) -> Piece:
    state, run = view.state, view.run
    stop = state.stop
    if changed and not state.loading:
        return (
            f"{', '.join(path.name for path in changed[:3])} changed. {key('reload')} runs it again, reusing the rest.",
            "accent",
        )
    if refusal := state.refusal:
        intact = "The open run is as it was. " if run else ""
        return f"{error_text(refusal)}\n{intact}{key('source')} opens the file, {key('reload')} tries again.", "bad"
    if view.in_past:
        return f"Looking back. An edit or {key('replay')} here starts a new run; {key('leave')} returns to now.", "warn"
    if state.question:
        return f"The run needs your answer. {key('continue')} asks again.", "warn"
    if stop and state.call_failed:
        ways = f"{key('continue')} tries again, {key('edit')} types a reply, {key('model')} picks another model."
        return f"The call failed. {ways}", "bad"
    if run and run.error:
        return f"{error_text(run.error)[:200]}\n{key('reload')} goes on from the last finished call.", "bad"
    if unused := view.unused_edits:
        more = f", nor do {len(unused) - 1} more" if unused[1:] else ""
        return (
            f"An edit ({unused[0]}) no longer applies{more}: the run never came to it. {key('edits')} drops it.",
            "warn",
        )
    if guide and (step := guide(view, key)):
        return step, "accent"
    if stop and stop.reason:
        return f"Stopped at {stop.reason}.", "muted"
    if state.pausing:
        return "Pausing once the call in flight returns…", "warn"
    notes = [note for span in state.in_flight for note in span.info.get("notes", [])]
    if notes or state.last_backup:
        return (notes[-1] if notes else state.last_backup), "warn"
    return _about_the_replay(view), "muted"


def _about_the_replay(view: View) -> str:
    if not (view.run and view.run.plan.base and view.listing):
        return ""
    call = view.listing.first_live
    return "\n".join(filter(None, [why_live(call) if call else "", clock_remark(view.session.log)]))
