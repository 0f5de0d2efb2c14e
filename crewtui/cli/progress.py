"""A run's progress on stderr, kept readable among what the program prints."""

from __future__ import annotations

import os
import shutil
import sys
import threading

from ..analysis import words
from ..analysis.progress import Progress, waiting_for
from ..analysis.styled import StyledText
from ..debugger.session import Session
from ..debugger.state import State
from ..runs.run import Span
from .output import remark

_OURS = "crewtui: "  # begins our lines once the program has printed its own, and the notices in its log
_TICK = 0.25  # seconds
_SLOW_CALL, _SLOW_LOAD = 3, 20  # seconds before a wait is first reported
_LONGEST_SILENCE = 60
_MANY_LINES = 200


class ProgressReport:
    """In a terminal, the last line says what the run waits for. In a log, a slow call gets a line now and then."""

    def __init__(self, session: Session, quiet: bool) -> None:
        self._session, self._quiet = session, quiet
        self._progress = Progress()
        self._lock = threading.RLock()
        self._can_redraw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._status = ""
        self._is_status_shown = False
        self._has_printed = self._is_mid_line = False
        self._printed_lines = 0
        self._line_so_far = ""
        self._told: tuple[Span | None, float] = (None, 0)  # the last wait that was reported, and its length then
        session.subscribe(self._on_state, self._on_log)

    def wait(self, tty: str | None) -> None:
        """Until the session has settled."""
        try:
            while True:
                try:
                    self._session.wait(_TICK, tty)
                    return
                except TimeoutError:
                    self._report_wait(self._session.state)
        finally:
            self._set_status("")
            self.end_line()

    def end_line(self) -> None:
        with self._lock:
            if self._is_mid_line:
                remark()
                self._is_mid_line = False

    def suggest_quiet(self) -> None:
        if self._printed_lines > _MANY_LINES:
            remark((f"The program printed {self._printed_lines:,} lines. --quiet leaves them out.", "dim"))

    def _on_state(self, state: State) -> None:
        if state.wants_terminal:
            self._set_status("")
        for line in self._progress.news(state):
            self._tell(*line)

    def _on_log(self, text: str) -> None:
        text = words.without_colours(text)
        with self._lock:
            if self._quiet:
                *lines, rest = (self._line_so_far + text).split("\n")
                self._line_so_far = rest[:2000]
                text = "".join(f"{line}\n" for line in lines if line.startswith(_OURS))
            if text:
                self._erase_status()
                remark(text, end="")
                self._has_printed, self._is_mid_line = not self._quiet, not text.endswith("\n")
                self._printed_lines += text.count("\n")
                self._draw_status()

    def _tell(self, *parts: StyledText) -> None:
        with self._lock:
            self._erase_status()
            self.end_line()
            remark((_OURS, "cyan") if self._has_printed else "", *parts)
            self._draw_status()

    def _report_wait(self, state: State) -> None:
        call, seconds = self._progress.longest_wait(state)
        if self._can_redraw:
            self._set_status(waiting_for(state, call, seconds) if seconds >= 1 else "")
            return
        told = self._told[1] if self._told[0] is call else 0
        if seconds >= max(_SLOW_CALL if call else _SLOW_LOAD, min(4 * told, told + _LONGEST_SILENCE)):
            self._told = call, seconds
            self._tell((waiting_for(state, call, seconds), "dim"))

    def _set_status(self, text: str) -> None:
        with self._lock:
            if text != self._status:
                self._erase_status()
                self._status = text
                self._draw_status()

    def _draw_status(self) -> None:
        if self._status and not self._is_mid_line:
            from rich.cells import set_cell_size

            # A line that wrapped could not be erased.
            remark((set_cell_size(self._status, shutil.get_terminal_size().columns - 1).rstrip(), "dim"), end="")
            self._is_status_shown = True

    def _erase_status(self) -> None:
        if self._is_status_shown:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
            self._is_status_shown = False
