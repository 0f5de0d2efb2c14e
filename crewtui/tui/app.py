"""The application: it keeps the screen in step with the session, and routes keys to actions."""

from __future__ import annotations

import asyncio
import gc
import importlib
import math
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import AwaitMount

from ..analysis.words import inert
from ..debugger.session import Session
from ..debugger.state import State
from ..runs.errors import DebuggerError
from ..runs.run import Run
from ..system import on_termination_in
from .key_bindings import ACTIONS, key_label
from .main_screen import MainScreen
from .notices import Guide, notice
from .paint import THEMES, Palette, Piece
from .settings import DEFAULT_THEME, Settings
from .terminal import lend_to_pdb
from .textual_internals import OwnCrashReport
from .view import View

FRAME_SECONDS = 1 / 30
BRIEF_SECONDS = 0.012  # a step that ends within this is drawn once, not twice
SHORT_BACKLOG = 100  # moments, which take a few milliseconds to read
QUIET_SECONDS = 0.15
PAINTED_SECONDS = 0.06  # by this long after a key, what it did is on screen
INTERRUPTED = 130


class CrewApp(OwnCrashReport):
    CSS_PATH = "app.tcss"
    TITLE = "crewtui"
    ENABLE_COMMAND_PALETTE = False
    opens_runs_beside = False  # if not, opening a run ends the one that is live
    BINDINGS = [Binding("ctrl+c", "interrupt", show=False), Binding("ctrl+q", "perform('quit')", show=False)]

    def __init__(
        self,
        session: Session,
        unfinished: Run | None = None,
        guide: Guide | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__()
        self.session, self.clock = session, clock
        self.unfinished = unfinished  # a crashed run, to be offered
        self.drawn: State | None = None  # the state that is on screen
        self.remark: Piece | None = None  # shown until the next key
        self.settings = Settings.load(ACTIONS)
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = self.settings.theme if self.settings.theme in self.available_themes else DEFAULT_THEME
        self.main = MainScreen()
        self.view: View = self._view_of(session)
        self._guide = guide
        self._unsubscribe: Callable[[], None] = lambda: None
        self._palettes: dict[str, Palette] = {}
        self._changed_sources: list[Path] = []
        self._asked: object = None
        self._reading_findings = False
        self._read_ahead: Timer | None = None
        self._sync_at = math.inf
        self._last_sync, self._last_input = 0.0, time.monotonic()

    @property
    def palette(self) -> Palette:
        if self.theme not in self._palettes:
            self._palettes[self.theme] = Palette(self.current_theme, self.current_theme.to_color_system().generate())
        return self._palettes[self.theme]

    @property
    def animated(self) -> bool:
        return not self.settings.reduced_motion and self.animation_level != "none"

    @property
    def _takes_input(self) -> bool:
        return self.is_running and self.return_code is None and bool(self.screen_stack)

    def key_for(self, action: str) -> str:
        return key_label(ACTIONS[action], self.settings)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()
        self.set_keymap(self.settings.keys)
        self._unsubscribe = self.session.subscribe(
            lambda state: self._sync_soon(loop), lambda text: self._sync_soon(loop) if self.view.tab == "Log" else None
        )
        self.theme_changed_signal.subscribe(self, self._theme_changed)
        self.set_interval(1, self.watch_sources)
        if not self.is_headless:
            on_termination_in(loop, self.action_interrupt)
        self.sync()

    def on_ready(self) -> None:
        if not self.is_headless:
            self.run_worker(self._import_ahead())

    def on_unmount(self) -> None:
        self._unsubscribe()

    def on_resize(self) -> None:
        self.call_later(self.sync)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent):
            while self._takes_input and not self.screen.is_mounted:
                await AwaitMount(self.screen, [self.screen])  # keys typed ahead are meant for the dialog
            if not self._takes_input:
                return
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._last_input = time.monotonic()
            if self.remark:
                self.remark = None
                self.call_later(self.sync)
        await super().on_event(event)

    def sync(self) -> None:
        """Bring the screen up to date with the session."""
        self._sync_at, self._last_sync = math.inf, time.monotonic()
        if not (self.is_running and self.main.is_attached and self.main.keys.is_attached):
            return
        self._update_view()
        state = self.view.state
        self._read_findings()
        if self.drawn and self.drawn.launches != state.launches:
            self._changed_sources = []  # each launch reads the files again
        self.main.sync(self.remark or self._notice())
        self.drawn = state
        self._read_prompt_soon()
        if state.wants_terminal:
            self.attempt(lend_to_pdb, self, self.session)
            return
        pending = self.unfinished or state.question or (state.call_failed and state.stop) or state.refusal
        if pending and pending is not self._asked and self.screen is self.main and not self.view.in_past:
            self._asked = pending
            self.attempt(_handler("questions.ask"), self)

    def open_run(self, run: Run) -> None:
        self.session.view(run)
        self.catch_up()

    def catch_up(self) -> None:
        """Update the view for an action. If the run is another, the panels let go of the old one's rows at once."""
        run = self.view.run
        self.view.update()
        if self.view.run is not run:
            self.main.sync(self.remark or self._notice())

    def watch_sources(self) -> None:
        if (changed := self.session.changed_sources()) != self._changed_sources:
            self._changed_sources = changed
            self.sync()

    def action_perform(self, name: str) -> None:
        self.perform(name)

    def perform(self, name: str) -> None:
        action = ACTIONS[name]
        self.catch_up()
        if action.works(self.view):
            path, _, argument = action.handler.partition(":")
            self.attempt(_handler(path), self, *filter(None, [argument]))

    def attempt(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Do something for the user, and tell them if it can't be done."""
        covered = self.screen is not self.main
        try:
            function(*arguments, **options)
        except DebuggerError as error:
            self.remark = f"{str(error)[:1].upper()}{str(error)[1:]}", "warn"
        state = self.session.state
        if state.live and not state.settled and self._sync_at < math.inf:
            return  # a step has just begun, and a redraw is already scheduled
        if covered or self.screen is self.main:  # else it has only opened a dialog
            self.sync()

    def action_interrupt(self) -> None:
        self.exit(return_code=INTERRUPTED)

    def _view_of(self, session: Session) -> View:
        view = View(session)
        view.task_at_cursor = lambda: self.main.tasks.current if self.main.focused is self.main.tasks else None
        return view

    def _update_view(self) -> None:
        self.view.update()
        if self.view.state.never_loaded:
            self.exit()  # the command says why

    def _notice(self) -> Piece:
        return notice(self.view, self.key_for, self._changed_sources, self._guide)

    def _sync_soon(self, loop: asyncio.AbstractEventLoop, soonest: float = 0) -> None:
        """Called from the session's threads. However fast a run goes, the screen is redrawn once a frame."""
        now = time.monotonic()
        due = now if self.session.state.settled else max(self._last_sync + FRAME_SECONDS, now + BRIEF_SECONDS)
        due = max(due, self._last_sync + soonest)
        if due < self._sync_at and not loop.is_closed():
            self._sync_at = due
            loop.call_soon_threadsafe(loop.call_later, due - now, self.call_later, self._sync_if_due, due)

    def _sync_if_due(self, due: float) -> None:
        if due == self._sync_at:
            self.sync()

    def _read_prompt_soon(self) -> None:
        """Once the keys rest, fetch the selected call's prompt, so that even a huge one opens at once."""

        def read() -> None:
            with suppress(DebuggerError):  # it is reported if the user opens it
                _ = (call := self.view.chosen_call) and call.request

        if self._read_ahead:
            self._read_ahead.stop()
        self._read_ahead = None if self.view.state.in_flight else self.set_timer(QUIET_SECONDS, read)

    def _read_findings(self) -> None:
        """A short backlog is read at once. A long one is read in slices, and only while no key is being pressed."""
        findings = self.view.findings
        if findings and findings.backlog <= SHORT_BACKLOG:
            findings.read()
        elif findings and not self._reading_findings:
            self._reading_findings = True
            self.run_worker(self._read_backlog())

    async def _read_backlog(self) -> None:
        while (findings := self.view.findings) and findings.backlog:
            await self._keys_at_rest(QUIET_SECONDS)
            known = len(findings.found)
            if len(findings.read(SHORT_BACKLOG)) > known:
                self._sync_soon(asyncio.get_running_loop())
        self._reading_findings = False

    async def _import_ahead(self) -> None:
        """Import what the first screen didn't need, a module at a time, so that no key waits for all of it."""
        gc.set_threshold(5_000, 1, 50)  # small, frequent collections, so that none delays a key press
        actions = sorted({f".actions.{action.handler.partition('.')[0]}" for action in ACTIONS.values()})
        await asyncio.sleep(QUIET_SECONDS)  # the first screen is still being painted
        for module in [".actions.moving", ".dialogs.picker", ".dialogs.editor", *actions, ".markdown"]:
            await self._keys_at_rest(PAINTED_SECONDS)
            importlib.import_module(module, __package__)
        gc.freeze()

    async def _keys_at_rest(self, seconds: float) -> None:
        await asyncio.sleep(0.001)
        while (left := self._last_input + seconds - time.monotonic()) > 0:
            await asyncio.sleep(left)

    def _theme_changed(self, _theme: object) -> None:
        self.settings.remember_theme(self.theme)
        self.sync()

    def crash_report(self) -> Text:
        """Textual's own report prints local variables, and one of them may hold a key."""
        report = f"{traceback.format_exc()}\ncrewtui crashed. The run is in the journal: `crewtui replay` goes on."
        return Text(inert(self.session.without_secrets(report)))


def _handler(path: str) -> Callable[..., object]:
    module, _, function = path.partition(".")
    handler: Callable[..., object] = getattr(importlib.import_module(f".actions.{module}", __package__), function)
    return handler
