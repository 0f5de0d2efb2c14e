"""The Requests panel, under `crewtui watch`: the program, and then each request that has run a crew or has failed."""

from __future__ import annotations

from ...analysis.run_tree import input_pairs
from ...analysis.words import preview
from ...debugger.watching import Arrival, Watch
from ...runs.span_text import error_text
from ..paint import Piece
from ..view import MARKS
from ..widgets import Row, RowList


class RequestsPanel(RowList[Arrival]):
    BORDER_TITLE = "Requests"
    HELP = "The program, with its output, and each request that runs a crew. A breakpoint holds only its own request."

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
        ended = "failed" if failed else "done" if state.run_status == "finished" else "unfinished"
        mark, look = MARKS["paused" if state.stop else "running" if state.live or state.loading else ended]  # type: ignore[index]
        detail = error_text(arrival.error) if arrival.error else " ".join(input_pairs(arrival.inputs))
        number: list[Piece] = [("held", "warn")] if state.stop else [(str(state.run.id), "faint")] if state.run else []
        return [(f" {mark} ", look), (label, ""), (f" {preview(detail)}", "muted")], number


def watch_notice(watch: Watch) -> Piece | None:
    """What to say while no run is on screen."""
    if error := watch.shown.error:
        *_, (file, line, function, _) = error.get("frames") or [("", 0, "", "")]
        place = f", at {file}:{line} in {function}" if file else ""
        return f"It failed before any crew started{place}.\n{error_text(error)}", "bad"
    if watch.shown is not watch.home:
        return None
    if watch.ending:
        return f"The program {watch.ending}.", "muted" if watch.ending.endswith("code 0") else "bad"
    running = f"The program is running{f' at {watch.address}' if watch.address else ''}."
    has_runs = any(each.session.run for each in watch.arrivals)
    return running + (
        "" if has_runs else " No crew has started yet: each request that runs one will appear here."
    ), "accent"
