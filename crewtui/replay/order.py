"""Whether one span comes before another by the crew's structure, and not just by the luck of parallel branches."""

from __future__ import annotations

import bisect

from ..runs.run import Span


def comes_before(earlier: Span, later: Span) -> bool:
    ours, theirs = ([*reversed(list(span.ancestors())), span] for span in (earlier, later))
    fork = next(((a, b) for a, b in zip(ours, theirs, strict=False) if a is not b), None)
    if fork is None:
        return True
    first, second = fork
    if first.id > second.id or not first.done_by(second.entered):
        return False
    siblings = first.run.children[first.parent_id]
    start, end = (bisect.bisect_left(siblings, span.id, key=lambda each: each.id) for span in fork)
    between = (siblings[index] for index in range(start, end + 1))
    if first.parent and first.parent.traits.has_agent_loop:
        return not all(span.traits.called_by_model for span in between)
    return not all(span.kind == "task" and span.task and span.task.outline.get("is_async") for span in between)
