"""`crewtui.bisect`, for scripts."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from contextlib import closing

from .analysis.bisecting import bisect_report, new_bisection
from .debugger.workspace import Workspace
from .runs.plan import Policy, ToolPolicy
from .wire.protocol import Json


def bisect(
    run: str | int | os.PathLike[str] = "last",
    *,
    expect: str | Sequence[str] = (),
    tools: ToolPolicy = "reuse",
    max_cost: float | None = None,
    max_tokens: int | None = None,
    target: str | os.PathLike[str] | None = None,
    fresh: bool = False,
) -> Json:
    """Find the step that made a run fail `expect`. Returns what `crewtui bisect --json` prints."""
    with closing(Workspace()) as workspace:
        base = workspace.find_run(run)
        bisection = new_bisection(
            workspace.journal,
            base,
            [expect] if isinstance(expect, str) else expect,
            Policy(tools=tools, max_cost=max_cost, max_tokens=max_tokens),
            None if target is None else workspace.find_target(str(target)),
            fresh,
        )
        deque(bisection.results(), maxlen=0)
        return bisect_report(bisection)
