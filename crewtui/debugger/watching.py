"""Watching a program while it serves requests. Each that runs a crew gets a session of its own."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..launch.environments import environment, interpreter
from ..launch.service import Listener, Program, Request, learn_secrets
from ..launch.web_apps import web_app
from ..runs.errors import DebuggerError
from ..runs.plan import Plan, Policy, Target
from ..runs.run import Run
from ..store.journal import Journal
from ..store.recorded_runs import draft_of
from ..wire.protocol import Json
from ..wire.secrets import Secrets
from ..wire.watching import HOST, Hello
from .breakpoints import Breakpoints
from .recorded_spans import with_source
from .services import environment_for_recording
from .session import Session

_MOST_LISTED = 200  # the journal keeps them all


@dataclass(eq=False)
class Arrival:
    """A request, job or cell. One that failed before it kicked off a crew has only its `error`."""

    label: str
    session: Session
    inputs: Json = field(default_factory=dict)
    error: Json | None = None

    @property
    def is_held(self) -> bool:
        return self.session.state.stop is not None


class Watch:
    """`arrivals` begins with the program itself, whose session has no run. `shown` is the one that the screen is on."""

    def __init__(
        self, journal: Journal, target: Target, policy: Policy, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.breakpoints = Breakpoints.of_target(target, journal.folder)
        self.address = ""  # where the program serves, if we chose that
        self.listeners: list[Callable[[], object]] = []  # told of any change, on any thread
        self._journal, self._target, self._policy, self._clock = journal, target, policy, clock
        self._lock = threading.RLock()
        self._program: Program | None = None
        self._listener = Listener(journal.salt, self._arrive)
        self._is_closed = False
        self.shown = self.home = Arrival(target.path, self._new_session(target))
        self.arrivals = [self.home]
        self._is_reading = False
        self._was_held: set[Arrival] = set()

    def start(self, command: Sequence[str], variables: dict[str, str] | None = None) -> None:
        variables = variables or dict(os.environ)
        folder = self._target.folder
        watched = environment_for_recording(0, None, variables, self._listener.screen) | {
            "PYTHONUNBUFFERED": "1",
            # Or gunicorn would kill a worker whose request is held.
            "GUNICORN_CMD_ARGS": f"{variables.get('GUNICORN_CMD_ARGS', '')} --timeout 0",
        }
        secrets = Secrets(environment(self._target) | variables, self._journal.salt)
        secrets.learn([list(command)])
        self.home.label = secrets.scrub_to_show(self.home.label)
        self._program = Program(command, folder, watched, secrets, self._changed)

    def serve(self) -> None:
        """Start the target, which is a web app, for this machine alone."""
        app = web_app(self._target)
        assert app
        port = _free_port(app.port)
        self.address = f"http://{HOST}:{port}"
        self.start(app.command(interpreter(self._target), port), environment(self._target))

    @property
    def ending(self) -> str:
        """How the program ended. Empty while it runs."""
        return self._program.ending if self._program else ""

    @property
    def log(self) -> str:
        return self._program.log if self._program else ""

    def choose(self, arrival: Arrival) -> None:
        with self._lock:
            self.shown, self._is_reading = arrival, arrival is not self.home

    def note_reading(self) -> None:
        """The user is at work on what is shown. If that has ended, no new request takes its place."""
        self._is_reading = self.shown is not self.home and not self.shown.session.state.live

    def open(self, run: Run) -> None:
        """Show a run from the journal."""
        with self._lock:
            arrival = next((each for each in self.arrivals if (its := each.session.run) and its.id == run.id), None)
            if arrival is None:
                arrival = Arrival(run.label or run.title, self._new_session(run.plan.target).view(run))
                self.arrivals = [*self.arrivals, arrival]
            self.choose(arrival)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._listener.close()
        for arrival in self.arrivals:
            arrival.session.close()
        if self._program:
            self._program.close()

    def _new_session(self, target: Target) -> Session:
        policy = replace(self._policy, answers={}, settled={})
        session = Session(self._journal, target, policy, self._clock, self.breakpoints)
        session.program_log = lambda: self.log
        session.subscribe(lambda state: self._changed())
        return session

    def _arrive(self, hello: Hello, connection: socket.socket, lines: Iterator[bytes]) -> None:
        while self._program is None:  # it has spoken before `start` has returned
            time.sleep(0.01)
        program = self._program
        learn_secrets(program.secrets, hello)
        if program.secrets.take_learnt():
            program.hide_again()
        request, begun, failed = Request(hello, connection, lines, program), hello["begun"], hello["failed"]
        if begun:
            program.secrets.learn(begun["head"]["inputs"])
            head = program.secrets.scrub(begun["head"])
            draft = draft_of(head, self._journal)
            draft.plan = Plan(replace(with_source(draft.plan.target, begun["source"]), python=hello["python"]))
            arrival = Arrival(draft.label, self._new_session(draft.plan.target), head["inputs"])
            try:
                arrival.session.attach(draft, request)
            except DebuggerError as error:
                arrival.error = {"type": "Error", "module": "crewtui", "message": str(error)}
        else:
            request.discard()
            hidden = program.secrets.scrub(failed)
            assert hidden
            arrival = Arrival(
                hidden["label"] or self.home.label, self._new_session(self._target), {}, dict(hidden["error"])
            )
        self._list(arrival)

    def _list(self, arrival: Arrival) -> None:
        with self._lock:
            idle = [each for each in self.arrivals[1:] if not (each.session.state.live or each is self.shown)]
            dropped = idle[: max(len(self.arrivals) - _MOST_LISTED, 0)] + ([arrival] if self._is_closed else [])
            self.arrivals = [each for each in (*self.arrivals, arrival) if each not in dropped]
            if not (self._is_reading or self.shown.session.state.live):
                self.shown = arrival
        for each in dropped:
            each.session.close()
            if run := each.session.run:
                self._journal.forget(run.id)
        self._changed()

    def _changed(self) -> None:
        """A request that has just stopped takes the screen, unless the user is at work on another that is live."""
        held = {each for each in self.arrivals if each.is_held}
        state = self.shown.session.state
        is_busy = self.shown in held or (state.live and self.shown in self._was_held) or state.loading
        if (waiting := [each for each in self.arrivals if each in held - self._was_held]) and not is_busy:
            self.shown, self._is_reading = waiting[0], False
        if self.shown in held:
            self._was_held = {each for each in self._was_held if each.session.state.live} | {self.shown}
        for listener in list(self.listeners):
            listener()


def _free_port(usual: int) -> int:
    """The usual one if it is free."""
    try:
        probe = socket.create_server((HOST, usual))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        port: int = probe.getsockname()[1]
        return port
