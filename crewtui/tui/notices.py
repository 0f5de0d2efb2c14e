"""The one thing most worth saying under the panels."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..runs.span_text import error_text, result_text
from .paint import Piece

if TYPE_CHECKING:
    from .app import CrewApp


def notice(app: CrewApp, changed: list[Path]) -> Piece:
    session, run, key = app.session, app.view.run, app.key_for
    stop = session.stop
    if app.remark:
        return app.remark
    if changed and not session.loading:
        return (
            f"{', '.join(path.name for path in changed[:3])} changed. {key('reload')} runs it again, reusing the rest.",
            "accent",
        )
    if refusal := session.refusal:
        intact = "The open run is as it was. " if run else ""
        return f"{error_text(refusal)}\n{intact}{key('source')} opens the file, {key('reload')} tries again.", "bad"
    if app.view.in_past:
        return f"Looking back. An edit or {key('replay')} here starts a new run; {key('leave')} returns to now.", "warn"
    if session.question:
        return f"The run needs your answer. {key('continue')} asks again.", "warn"
    if stop and session.call_failed:
        ways = f"{key('continue')} tries again, {key('edit')} types a reply, {key('model')} picks another model."
        return f"The call failed. {ways}", "bad"
    if run and run.error:
        return f"{error_text(run.error)[:200]}\n{key('reload')} goes on from the last finished call.", "bad"
    if app.guided and (step := _guide(app)):
        return step, "accent"
    if stop and stop.reason:
        return f"Stopped at {stop.reason}.", "muted"
    controller = session.controller
    if controller and controller.pace is None and stop is None:
        return "Pausing once the call in flight returns…", "warn"
    notes = [note for span in session.in_flight for note in span.info.get("notes", [])]
    return (notes[-1] if notes else session.last_backup), "warn"


def _guide(app: CrewApp) -> str:
    """The demo's hunt. Each step is read off the run, so the user can wander and still be told what is next."""
    view, key = app.view, app.key_for
    run = view.run
    if run is None or app.session.loading:
        return ""
    if run.status == "running" and not app.session.stop:
        return "Each ● is the manager's brief on its way to a coworker, and each ◆ an answer coming back."
    if run.status == "running":
        if run.plan.edits:
            return f"4/5  All before your edit was reused, free. Press {key('continue')} to run what it changes."
        return f"1/5  A manager is to price an order. Press {key('continue')} to watch, {key('next')} for one task."
    answer = result_text(run.crews[0])
    if "4,379.20" in answer:
        if app.compared:
            return f"Found, fixed and confirmed. {key('help')} shows what else there is; {key('quit')} quits."
        return f"5/5  The total is 4,379.20 now, from a tool. Press {key('compare')} to see just what changed."
    if "4,048" not in answer:
        return f"That didn't give a total. {key('edits')} lists your edits, and drops them."
    delegation = app.chosen_delegation
    if delegation and delegation.task and delegation.task.name == "total":
        return f"3/5  The Copywriter got a tax question. Press {key('redirect')} and choose the Tax Expert."
    return f"2/5  Finance says that 4,048 EUR is wrong. Press {key('why')}, then enter, to trace where it came from."
