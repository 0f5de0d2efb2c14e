"""The lines around the panels: where the run stands, what needs saying, and which keys work now."""

from __future__ import annotations

import textwrap

from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from ..analysis import words
from ..definition.script_names import is_scripted
from .key_bindings import FOOTER, key_label
from .paint import Piece, shortened
from .widgets import Painted

_STATUS_LOOKS = {"paused": "warn", "running": "primary", "loading": "primary", "finished": "good", "failed": "bad"}


class StatusLine(Painted):
    ALLOW_SELECT = False

    def draw_line(self, y: int, base: Style) -> Strip:
        view, state, width = self.view, self.view.state, self.size.width
        status = f"paused {view.at}" if view.at and view.in_past else (not view.run and view.status) or state.status
        look = _STATUS_LOOKS.get(status.partition(" ")[0], "muted")
        title = view.run.title if view.run else state.target.path
        # Each part has a rank. When the line is too long, the least important go first.
        left: list[tuple[int, Piece]] = [(0, (f" {shortened(title, width // 5)}", "bold"))]
        if view.kickoff:
            left.append((7, (" · Flow", "muted")))
        elif view.run and view.run.crews:
            left.append((7, (f" · {view.run.crews[-1].request['process']}", "muted")))
        left.append((3 if state.target.engine == "crewai" else 9, (f" · {state.target.engine}", "muted")))
        if any(is_scripted(agent["model"]) for agent in view.agents.values()):
            left.append((1, (" · scripted", "accent")))
        left += [(0, ("  ", "")), (0, (f" {status} ", f"{look} bold reverse"))]
        left += [(0, (" history", "warn bold"))] if view.in_past else []
        right = self._spending()
        for rank in range(9, 0, -1):
            if sum(cell_len(text) for _, (text, _) in left + right) < width:
                break
            left, right = ([part for part in parts if part[0] < rank] for parts in (left, right))
        return self.palette.line([piece for _, piece in left], [piece for _, piece in right], width, base)

    def _spending(self) -> list[tuple[int, Piece]]:
        run, tally = self.view.run, self.view.tally
        if run is None or tally is None:
            return []
        live, reused = tally.live, tally.reused
        parts = [(5, (f" run {run.id}{f' from {run.plan.base}' if run.plan.base else ''} ", "muted"))]
        if live.calls:
            counted = "tokens unknown" if live.uncounted_calls == live.calls else f"{live.tokens:,} tok"
            parts += [(6, (f" {counted} ", "")), (3, (f" {words.money(live.cost)} ", ""))]
        if reused.calls:
            money = f", {words.money(reused.cost)}" if reused.cost else ""
            parts.append((2, (f" saved {words.count(reused.calls, 'call')}{money} ", "good")))
        return parts


class Notice(Painted):
    ALLOW_SELECT = False
    MAX_LINES = 4

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._look = ""

    def show(self, text: str, look: str, width: int) -> None:
        wrapped = [part for line in text[:2000].splitlines() for part in textwrap.wrap(line, max(width - 4, 10))]
        if (wrapped[: self.MAX_LINES], look) != (self.lines, self._look):
            self.lines, self._look = wrapped[: self.MAX_LINES], look
            self.repaint()

    def draw_line(self, y: int, base: Style) -> Strip:
        pieces = [(" ▌ ", self._look), (self.lines[y], self._look)] if y < len(self.lines) else []
        return self.palette.line(pieces, [], self.size.width, base)


class KeysLine(Painted):
    """Textual's Footer mounts a widget for each key at every change, which is too slow to do at each step."""

    ALLOW_SELECT = False

    def draw_line(self, y: int, base: Style) -> Strip:
        room = self.size.width
        labels = {action: key_label(action, self.host.settings) for action in FOOTER if action.works(self.view)}
        shown = set()
        for action in sorted(labels, key=lambda action: action.rank):
            if (room := room - len(labels[action]) - len(action.short) - 3) >= -1:
                shown.add(action)
        pieces = [
            piece
            for action in labels
            if action in shown
            for piece in (
                (f" {labels[action]}", f"bold primary@{action.name}"),
                (f" {action.short}", f"@{action.name}"),
                (" ", ""),
            )
        ]
        return self.palette.line(pieces[:-1], [], self.size.width, base)
