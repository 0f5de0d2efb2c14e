"""The application under `crewtui watch`. Its session is that of the request on screen."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from functools import partial

from textual import events

from ..debugger.watching import Watch
from ..runs.run import Run
from ..runs.span_text import error_text
from .app import FRAME_SECONDS, CrewApp
from .main_screen import MainScreen
from .paint import Piece
from .panels.requests import RequestsPanel


class WatchApp(CrewApp):
    opens_runs_beside = True

    def __init__(self, watch: Watch, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(watch.home.session, clock=clock)
        self._watched = watch
        self.main = MainScreen(RequestsPanel(watch))

    def on_mount(self) -> None:
        self._watched.listeners.append(partial(self._sync_soon, asyncio.get_running_loop(), soonest=FRAME_SECONDS))

    def on_unmount(self) -> None:
        self._watched.listeners.clear()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._watched.note_reading()
        await super().on_event(event)

    def open_run(self, run: Run) -> None:
        """It gets a row of its own, so a request that is held stays held."""
        self._watched.open(run)
        self._update_view()

    @property
    def _has_no_run(self) -> bool:
        return self._watched.shown.session is self.session and not self.session.run

    def _update_view(self) -> None:
        shown = self._watched.shown
        if shown.session is not self.session and self.screen is self.main:  # a dialog keeps the one it was opened on
            self.session, self.drawn = shown.session, None
            jumps, self.view = self.view.jumps, self._view_of(self.session)
            self.view.jumps = jumps + 1
        if self._has_no_run:
            if not (self.view.status or self.session.state.loading):
                self.view.tab = "Log"
            self.view.status = "failed" if shown.error else "ended" if self._watched.ending else "running"
        self.view.update()

    def _notice(self) -> Piece:
        return (self._has_no_run and _about_the_program(self._watched)) or super()._notice()


def _about_the_program(watch: Watch) -> Piece | None:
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
