"""The Requests panel, under `crewtui watch`: the program, and then each request that has run a crew or has failed."""

from __future__ import annotations

from ...analysis.run_tree import input_pairs
from ...analysis.words import preview
from ...debugger.watching import Arrival, Watch
from ...runs.span_text import error_text
from ..paint import Piece
from ..view import MARKS, Progress
from ..widgets import Row, RowList


class RequestsPanel(RowList[Arrival]):
    BORDER_TITLE = "Requests"
    HELP = "The program, with its output, and each request that runs a crew. A breakpoint holds only its own request."
    HELP += "\nheld: its client is waiting.   ↳ a replay of it, outside the service"

    def __init__(self, watch: Watch) -> None:
        super().__init__(id="requests")
        self._watch = watch

    def sync(self) -> None:
        arrivals, shown = self._watch.arrivals, self._watch.shown
        has_moved = shown in arrivals and (self.current is not shown or len(arrivals) != len(self.items))
        self.show(arrivals, arrivals.index(shown) if has_moved else None)

    def moved(self) -> None:
        if self.current:
            self._watch.choose(self.current)
            self.host.sync()

    def row(self, arrival: Arrival) -> Row:
        state, label = arrival.session.state, preview(arrival.label, 60)
        if arrival is self._watch.home:
            return [(" ■ ", "bad") if self._watch.ending else (" ● ", "good"), (label, "muted")], []
        failed = arrival.error or state.run_status in ("failed", "interrupted")
        ended: Progress = "failed" if failed else "done" if state.run_status == "finished" else "unfinished"
        mark, look = MARKS["paused" if state.stop else "running" if state.live or state.loading else ended]
        detail = error_text(arrival.error) if arrival.error else " ".join(input_pairs(arrival.inputs))
        is_replay = bool(state.run and state.run.plan.base)  # it runs here, and no client waits for it
        number: list[Piece] = [(str(state.run.id), "faint")] if state.run else []
        number = [("paused" if is_replay else "held", "warn")] if state.stop else number
        return [(f" {mark} ", look), ("↳ " * is_replay, "muted"), (label, ""), (f" {preview(detail)}", "muted")], number
