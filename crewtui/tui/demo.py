"""The guide of `crewtui demo`, which walks a newcomer through the bug in the supplier_quotes sample crew."""

from __future__ import annotations

from ..runs.span_text import result_text
from .notices import KeyFor
from .view import View

WRONG_TOTAL, RIGHT_TOTAL = "4,048", "4,379.20"  # as in that crew's replies.yaml


def next_step(view: View, key: KeyFor) -> str:
    """Worked out from the run each time, so the user can wander off and still be told what is next."""
    run = view.run
    if run is None or view.state.loading:
        return ""
    if view.state.run_status == "running" and not view.state.stop:
        return "Each ● is the manager's brief on its way to a coworker, and each ◆ an answer coming back."
    if view.state.run_status == "running":
        if run.plan.edits:
            return f"4/5  All before your edit was reused, free. Press {key('continue')} to run what it changes."
        return f"1/5  A manager is to price an order. Press {key('continue')} to watch, {key('next')} for one task."
    answer = result_text(run.crews[0]) if run.crews else ""
    if RIGHT_TOTAL in answer:
        if view.has_compared:
            return f"Found, fixed and confirmed. {key('help')} shows what else there is; {key('quit')} quits."
        return f"5/5  The total is {RIGHT_TOTAL} now, from a tool. Press {key('compare')} to see just what changed."
    if WRONG_TOTAL not in answer:
        return f"That didn't give a total. {key('edits')} lists your edits, and drops them."
    delegation = view.chosen_delegation
    if delegation and delegation.task and delegation.task.name == "total":
        return f"3/5  The Copywriter got a tax question. Press {key('redirect')} and choose the Tax Expert."
    return (
        f"2/5  Finance says that {WRONG_TOTAL} EUR is wrong. "
        f"Press {key('why')}, then enter, to trace where it came from."
    )
