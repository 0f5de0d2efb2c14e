"""The application: it keeps the screen in step with the session, and routes keys to actions."""

from __future__ import annotations

import asyncio
import gc
import importlib
import math
import os
import signal
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import AwaitMount

from ..analysis.words import inert
from ..debugger.session import Session
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span, TaskEntry
from ..wire.secrets import Secrets
from .keys import ACTIONS, key_label
from .main_screen import MainScreen
from .notices import notice
from .pages import prompt_span
from .paint import THEMES, Palette, Piece
from .settings import DEFAULT_THEME, Settings
from .view import Selection, View

FRAME_SECONDS = 1 / 30
BRIEF_SECONDS = 0.012  # a step that ends within this is drawn once, not twice
SHORT_BACKLOG = 100  # moments, which take a few milliseconds to read
QUIET_SECONDS = 0.15
INTERRUPTED = 130


class CrewApp(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "crewtui"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+c", "interrupt", show=False), Binding("ctrl+q", "perform('quit')", show=False)]

    def __init__(
        self,
        session: Session,
        unfinished: Run | None = None,
        guided: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__()
        self.session, self.clock = session, clock
        self.view: View = View(session)
        self.unfinished = unfinished  # a crashed run, to be offered
        self.guided = guided
        self.compared = False
        self.remark: Piece | None = None  # shown until the next key
        self.settings = Settings.load(ACTIONS)
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = self.settings.theme if self.settings.theme in self.available_themes else DEFAULT_THEME
        self.main = MainScreen()
        self._palettes: dict[str, Palette] = {}
        self._changed_sources: list[Path] = []
        self._watched_launch: object = None
        self._asked: object = None
        self._reading_findings = False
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
    def chosen(self) -> Selection | None:
        """What a key acts on: the task under the cursor while the Tasks panel has the focus, else the selection."""
        on_tasks = self.main.focused is self.main.tasks
        return (self.main.tasks.current if on_tasks else None) or self.view.selection

    @property
    def chosen_span(self) -> Span | None:
        chosen = self.chosen
        return chosen.span if isinstance(chosen, TaskEntry) else chosen if isinstance(chosen, Span) else None

    @property
    def chosen_delegation(self) -> Span | None:
        spans = [span for span in (self.view.span, self.view.at and self.view.at.span) if span]
        return next(filter(None, (span.enclosing("delegation") for span in spans)), None)

    @property
    def chosen_call(self) -> Span | None:
        span = prompt_span(self.view)
        return span if span and span.kind == "model" else None

    def key_for(self, action: str) -> str:
        return key_label(ACTIONS[action], self.settings)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()
        self.set_keymap(self.settings.keys)
        self.session.runner.on_change = partial(self._sync_soon, loop)
        self.session.runner.on_log = lambda text: self._sync_soon(loop) if self.view.tab == "Log" else None
        self.theme_changed_signal.subscribe(self, self._theme_changed)
        self.set_interval(1, self.watch_sources)
        if not self.is_headless:
            loop.add_signal_handler(signal.SIGTERM, self.action_interrupt)
            self.set_timer(0.3, partial(loop.run_in_executor, None, _import_ahead))
        self.sync()

    def on_unmount(self) -> None:
        self.session.runner.on_change = lambda: None
        self.session.runner.on_log = lambda text: None

    def on_resize(self) -> None:
        self.call_later(self.sync)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent) and (self.return_code is not None or not self.screen_stack):
            return  # typed after quitting
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._last_input = time.monotonic()
            if self.remark:
                self.remark = None
                self.call_later(self.sync)
        await super().on_event(event)
        if isinstance(event, events.Key) and self.screen_stack and not self.screen.is_mounted:
            await AwaitMount(self.screen, [self.screen])  # keys typed ahead are meant for the dialog

    def sync(self) -> None:
        """Bring the screen up to date with the session."""
        self._sync_at, self._last_sync = math.inf, time.monotonic()
        if not (self.is_running and self.main.is_attached and self.main.keys.is_attached):
            return
        if self.session.never_loaded:
            self.exit()  # the command says why
        self.view.update()
        self._read_findings()
        if (launch := self.session.runner.next or self.session.runner.current) is not self._watched_launch:
            self._watched_launch, self._changed_sources = launch, []  # a launch reads the files anew
        self.main.sync(notice(self, self._changed_sources))
        if self.session.runner.wants_terminal:
            self.attempt(_handler("terminal.lend_to_pdb"), self)
        session = self.session
        pending = self.unfinished or session.question or (session.call_failed and session.stop) or session.refusal
        if pending and pending is not self._asked and self.screen is self.main and not self.view.in_past:
            self._asked = pending
            self.attempt(_handler("questions.ask"), self)

    def watch_sources(self) -> None:
        if (changed := self.session.changed_sources()) != self._changed_sources:
            self._changed_sources = changed
            self.sync()

    def action_perform(self, name: str) -> None:
        self.perform(name)

    def perform(self, name: str) -> None:
        action = ACTIONS[name]
        self.view.update()
        if action.works(self):
            path, _, argument = action.handler.partition(":")
            self.attempt(_handler(path), self, *filter(None, [argument]))

    def attempt(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        """Do something for the user, and tell them if it can't be done."""
        covered = self.screen is not self.main
        try:
            function(*arguments, **options)
        except DebuggerError as error:
            self.remark = f"{str(error)[:1].upper()}{str(error)[1:]}", "warn"
        if self.session.controller and not self.session.settled and self._sync_at < math.inf:
            return  # a step has just begun, and has asked for its own frame
        if covered or self.screen is self.main:  # else it has only opened a dialog
            self.sync()

    def action_interrupt(self) -> None:
        self.exit(return_code=INTERRUPTED)

    def _sync_soon(self, loop: asyncio.AbstractEventLoop) -> None:
        """Called from the session's threads. However fast a run goes, the screen is redrawn once a frame."""
        now = time.monotonic()
        due = now if self.session.settled else max(self._last_sync + FRAME_SECONDS, now + BRIEF_SECONDS)
        if due < self._sync_at and not loop.is_closed():
            self._sync_at = due
            loop.call_soon_threadsafe(loop.call_later, due - now, self.call_later, self._sync_if_due, due)

    def _sync_if_due(self, due: float) -> None:
        if due == self._sync_at:
            self.sync()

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
            await asyncio.sleep(max(self._last_input + QUIET_SECONDS - time.monotonic(), 0.001))
            if time.monotonic() >= self._last_input + QUIET_SECONDS:
                known = len(findings.found)
                if len(findings.read(SHORT_BACKLOG)) > known:
                    self._sync_soon(asyncio.get_running_loop())
        self._reading_findings = False

    def _theme_changed(self, _theme: object) -> None:
        self.settings.remember_theme(self.theme)
        self.sync()

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and one of them may hold a key."""
        execution = self.session.runner.current
        secrets = execution.connection.child.secrets if execution else Secrets(os.environ)
        report = f"{traceback.format_exc()}\ncrewtui crashed. The run is in the journal: `crewtui replay` goes on."
        self._exit_renderables.append(Text(inert(secrets.scrub_for_good(report))))
        self._close_messages_no_wait()


def _handler(path: str) -> Callable[..., object]:
    module, _, function = path.partition(".")
    handler: Callable[..., object] = getattr(importlib.import_module(f".actions.{module}", __package__), function)
    return handler


def _import_ahead() -> None:
    """What the first screen doesn't need, so that no key has to wait for it."""
    for action in ACTIONS.values():
        _handler(action.handler.partition(":")[0])
    importlib.import_module(".markdown", __package__)
    gc.freeze()
    gc.set_threshold(5_000, 1, 50)  # from here on, a collection has to fit inside a key
