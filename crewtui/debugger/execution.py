"""A child process at work on a plan: its messages go to a controller, and its end becomes the run's."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..wire.messages import Json
from .child import Child
from .controller import Controller
from .errors import DebuggerError
from .journal import Journal
from .plan import NEXT_RUN, Plan, Policy
from .run import Run, Status
from .stepping import Pace
from .targets import env_file
from .task_options import is_misspelt, no_such_task, resolved

LOG_CHARACTERS = 200_000  # the end of the log that is kept


class Execution:
    """Its run begins with the child's first span, so a crew that fails to load leaves no run and disturbs none."""

    def __init__(
        self,
        journal: Journal,
        plan: Plan,
        base: Run | None,
        pace: Pace,
        child: Child,
        lock: threading.Condition,
        begin: Callable[[Execution, str], Controller],
        changed: Callable[[], None],
        logged: Callable[[str], None],
    ) -> None:
        self.child = child
        self.secrets = child.secrets
        self.plan, self.base, self.pace = plan, base, pace
        self.controller: Controller | None = None
        self.log = ""
        self.ended = False
        self.error: Json | None = None
        self.refused = False  # it ended with nothing done, and for a reason that the user can mend
        self.terminal_request: int | None = None
        self.terminal_returned = threading.Event()
        self._journal, self._lock = journal, lock
        self._begin, self._changed, self._logged = begin, changed, logged
        self._launched = time.time()
        self._sources: dict[Path, float | None] = {}
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)

    @property
    def run(self) -> Run | None:
        return self.controller.run if self.controller else None

    def start(self, policy: Policy) -> None:
        plan, target = self.plan, self.plan.target
        order: Json = {"type": "start", "target": {"kind": target.kind, "path": target.path}, "argv": target.argv}
        order |= {
            "inputs": plan.inputs,
            "model": plan.model,
            "watched": policy.watched,
            "unattended": policy.unattended,
        }
        self._watch([target.path, str(env_file(target) or ".env")])
        self._log_reader.start()
        threading.Thread(target=self._read, daemon=True).start()
        self.child.send(
            order | {"memory": {"path": str(self._journal.folder), "as_of": self.base and self.base.memory_as_of}}
        )

    def end(self, status: Status, error: Json | None = None) -> None:
        """Kill the child and close the run. Call with the lock held."""
        if self.ended:
            return
        self.child.kill()
        self._log_reader.join(timeout=1)  # a process that left the group may still hold the pipe
        self.error, run = error, self.run
        idle = run is None or not self._journal.is_kept(run)
        self.refused = bool(error and idle and (run is None or error.get("refused")))
        try:
            if run:
                run.status, run.error, run.log = status, error, self.secrets.scrub(self.log)
                self._journal.end(run)
        except DebuggerError as failure:
            assert run
            self.error = run.error = _own_error(str(failure))
            run.status = "failed"
        finally:
            self.ended = True
            self.terminal_returned.set()

    def fail(self, error: DebuggerError) -> None:
        self.end("failed", _own_error(str(error)))

    def changed_sources(self) -> list[Path]:
        return [path for path, stamp in list(self._sources.items()) if _modified(path) != stamp]

    def _read(self) -> None:
        status: Status = "failed"
        try:
            for line in self.child.lines():
                with self._lock:
                    if self.ended:
                        return
                    self._receive(line)
                    self._changed()
            self.child.kill()
            status, cause = "interrupted", f"the crew's process {self.child.cause_of_death()}"
        except DebuggerError as error:
            cause = str(error)
        except Exception as error:  # a run must never be left hanging
            cause = f"the crew's process sent a message that can't be used: {error!r}"
        with self._lock:
            self.end(status, _own_error(cause))
            self._changed()

    def _receive(self, line: str) -> None:
        message = json.loads(self.secrets.scrub(line))
        match message["type"]:
            case "secret":
                self.secrets.add(message["value"])
            case "terminal":
                self.terminal_returned.clear()
                self.terminal_request = message["id"]
            case "resume":
                self.terminal_returned.set()
            case "done":
                nothing = None if self.run else self._ran_no_crew()
                error = message["error"] or nothing
                for edit in self.run.plan.edits if self.run and not error else ():
                    if not edit.run:
                        self._add_to_log(f"crewtui: no crew had a task {edit.task!r}, so that edit did nothing.\n")
                self.end("failed" if error else "finished", error)
            case _:
                self._span_message(message)

    def _span_message(self, message: Json) -> None:
        crew = message["request"] if message["type"] == "enter" and message["kind"] == "crew" else None
        names = [task["name"] for task in crew["tasks"]] if crew else []
        if crew:
            self._watch(message["info"].get("sources", []))
            if mistake := self._mistaken_option(names):
                return self.end("failed", _own_error(mistake) | {"refused": True})
        if self.controller is None:
            named = message["name"] if crew and message["name"] != "crew" else None
            self.controller = self._begin(self, named or Path(self.plan.target.folder).name)
        run = self.controller.run
        if crew:
            self._pin_edits(self.controller, names)
        self.controller.receive(message)
        if run.plan.sample and message["type"] == "exit":
            sampled = next((task.span for task in run.tasks if task.place == run.plan.sample.task), None)
            if sampled and sampled.exited is not None:
                self.end("failed" if sampled.failed else "finished", sampled.error)
        return None

    @property
    def _has_one_crew(self) -> bool:
        return self.plan.target.kind in ("crew_file", "jsonc") and not (self.run and self.run.spans)

    def _mistaken_option(self, names: list[str]) -> str | None:
        """A task that was meant to be skipped must not run. That can be refused until something has happened."""
        if self.run and (self.run.crews or self._journal.is_kept(self.run)):
            return None
        unfound = [edit for edit in resolved(self.plan.edits, names, [], NEXT_RUN) if not edit.run]
        if unfound and self._has_one_crew:
            return no_such_task(unfound[0], names)
        known = list(dict.fromkeys([*names, *(task.name for task in (self.base.tasks if self.base else ()))]))
        if typo := next((edit for edit in unfound if is_misspelt(edit, known, self._sources)), None):
            return f"{no_such_task(typo, known)} If a later crew does have it, give its number."
        return None

    def _pin_edits(self, controller: Controller, names: list[str]) -> None:
        run = controller.run
        if any(not edit.run for edit in run.plan.edits):
            controller.set_edits(resolved(run.plan.edits, names, run.tasks, run.id, self._has_one_crew))
        for edit in run.plan.edits if self._has_one_crew else ():
            if edit.task and not {edit.task, edit.task.rpartition("#")[0]} & {*names}:
                self._add_to_log(f"crewtui: an edit ({edit}) is for a task that the crew no longer has.\n")

    def _ran_no_crew(self) -> Json:
        return _own_error(f"{self.plan.target.path} ended without running a crew. Does it call kickoff()?")

    def _read_log(self) -> None:
        for text in self.child.log():
            self._add_to_log(self.secrets.scrub(text))

    def _add_to_log(self, text: str) -> None:
        if text:
            self.log = (self.log + text)[-LOG_CHARACTERS:]
            self._logged(text)

    def _watch(self, files: list[Any]) -> None:
        for path in (Path(self.plan.target.folder, file) for file in files):
            stamp = _modified(path)
            # A file saved since the launch may have been read before that.
            self._sources.setdefault(path, -1 if stamp and self._launched < stamp <= time.time() else stamp)


def _modified(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def _own_error(message: str) -> Json:
    return {"type": "Error", "module": "crewtui", "message": message}
