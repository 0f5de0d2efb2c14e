"""One request, job, cell or script, from its start to its end. It becomes a run only if it kicks off a crew."""

from __future__ import annotations

import functools
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple

from ..capture import scopes
from ..capture.entry.texts import texts_given
from ..wire.errors import describe_error
from ..wire.project_files import project_folder
from ..wire.protocol import ErrorInfo
from ..wire.run_files import FORMAT, Head, Source
from .backlog import Backlog, RunLink
from .tally import Tally

Engine = Literal["builtin", "crewai"]
OpenLink = Callable[["RecordedRun", Head, Source], RunLink]  # called at a run's first kickoff

_TRACEPARENT = re.compile(r"\s*(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_LONGEST_LABEL = 200
_KEPT_SECRETS = 200  # the first ones, and as many of the last


class Recorder(NamedTuple):
    root: Path  # where the recording was started
    tally: Tally
    open_link: OpenLink
    report_failure: Callable[[RecordedRun, ErrorInfo], None] | None = None  # of a request that ran no crew


recorder: Recorder | None = None
start_up = Backlog(200, 256_000)  # what the project's modules did as they were imported, which each replay does again


class RecordedRun(scopes.RunScope):
    """Its opener calls `close`. Each kickoff calls `hold` and then `release`."""

    link: RunLink

    def __init__(self, label: str = "", traceparent: str = "", backlog: Backlog | None = None) -> None:
        super().__init__()
        self.link = self.backlog = backlog or Backlog()
        self.backlog.when_long_full = functools.partial(_forget, self.state, self.hidden)
        self.label, self.traceparent = label, traceparent
        self.created, self.began = time.time(), time.perf_counter()
        self.edge: FrameType | None = None  # the frame that opened it, while that is running
        self.kickoffs = 0  # outermost ones
        self.has_begun = False
        self.is_open = True  # its opener has not closed it
        self.faults: list[str] = []
        self._holds = 1
        self._lock = threading.RLock()
        self._status, self._result = "finished", ""
        self._error: ErrorInfo | None = None
        self._has_own_error = False

    def takes_kickoff(self) -> bool:
        """Whether a kickoff right here is part of it. Otherwise that is a run by itself."""
        return True

    def hold(self, started: Any, inputs: Any, engine: Engine) -> None:
        """A kickoff begins. `started` is the crew, Flow, agent or task."""
        with self._lock:
            self._holds += 1
            if not self.has_begun:
                self.has_begun = True
                self._begin(started, inputs, engine)
            elif self._holds == 1:
                self.link.resume()

    def note_outcome(self, output: Any, error: BaseException | None) -> None:
        """Of an outermost kickoff. A handler that turns its failure into a polite answer has still failed."""
        if not self._has_own_error:
            self._status, self._error = _outcome(error)
            self._result = "" if output is None else str(getattr(output, "raw", output))

    def note_error(self, error: BaseException | None) -> None:
        """Of the request itself."""
        if (outcome := _outcome(error))[1]:
            (self._status, self._error), self._has_own_error = outcome, True

    def close(self, error: BaseException | None = None) -> None:
        """The request, job, cell or script has ended. Work that it has started may go on."""
        with self._lock:
            self.note_error(error)
            self.edge, self._holds, self.is_open = None, self._holds - self.is_open, False
            self._end_if_idle()

    def release(self) -> None:
        with self._lock:
            self._holds -= 1
            self._end_if_idle()

    def source(self, started: Any, inputs: Any) -> tuple[Any, str, Source]:
        """The kind and the path of the target that replays it, and what goes with those."""
        from ..capture.entries import find_entry

        entry = find_entry(started, inputs, self.began, self.edge)
        return "entry", entry["file"], {"argv": [], "entry": entry}

    def inherited(self) -> list[Any]:
        messages: list[Any] = [message for _, message in start_up.messages]
        marked = (each | {"info": each["info"] | {"start_up": True}} if "info" in each else each for each in messages)
        return [(self.began, message) for message in marked]

    def _begin(self, started: Any, inputs: Any, engine: Engine) -> None:
        assert recorder
        kind, path, source = self.source(started, inputs)
        name = source["entry"]["name"] if source["entry"] else path
        given = {str(key): value for key, value in inputs.items()} if isinstance(inputs, dict) else {}
        head: Head = {
            "crewlog": FORMAT,
            "created": self.created,
            "label": (self.label or name or type(started).__name__)[:_LONGEST_LABEL],
            "trace_id": self._trace_id(),
            "engine": engine,
            "folder": str(project_folder()),
            "within": project_folder().relative_to(recorder.root).as_posix(),
            "kind": kind,
            "path": path,
            "inputs": given or (texts_given(source["entry"]) if source["entry"] else {}),
        }
        link = recorder.open_link(self, head, source)
        self.backlog.hand_over(link, self.inherited())
        self.link = link

    def _end_if_idle(self) -> None:
        if self._holds == 0 and self.has_begun:
            lines = [f"crewtui: this recording may have gaps, after {fault}\n" for fault in self.faults]
            if count := self.backlog.left_out:
                lines.append(f"crewtui: {count} steps before the first kickoff are past the limit, and left out\n")
            self.link.end(self._status, self._error, self._result, "".join(lines))
        elif self._holds == 0 and self._status == "failed" and self._error and recorder and recorder.report_failure:
            error, self._error = self._error, None
            recorder.report_failure(self, error)

    def _trace_id(self) -> str | None:
        active = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
        if active and (number := active().get_span_context().trace_id):
            return f"{number:032x}"
        return found[1] if (found := _TRACEPARENT.match(self.traceparent)) else None


def _forget(state: dict[object, Any], hidden: dict[str, None]) -> None:
    """Something that polls for ever, and runs no crew, must not gather cookies, tokens and counts for ever."""
    for secret in list(hidden)[_KEPT_SECRETS:-_KEPT_SECRETS]:
        hidden.pop(secret, None)
    state.clear()


def note_fault(error: Exception) -> None:
    """A mistake of ours. Its message is left out, since it may hold a secret."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    file, line = next((each for each in reversed(frames) if "crewtui" in each[0]), ("", 0))
    reason = f"a fault in crewtui ({type(error).__name__} at {Path(file).name}:{line})"
    reason = str(error) if isinstance(error, ImportError) and not error.name else reason
    run = scopes.current.get() or scopes.process
    if recorder and isinstance(run, RecordedRun) and reason not in run.faults:
        run.faults.append(reason)
        recorder.tally.note_loss(reason)


def _outcome(error: BaseException | None) -> tuple[str, ErrorInfo | None]:
    """Frameworks raise other BaseExceptions to steer, as Streamlit does for a rerun. pytest's `Failed` is a failure."""
    if isinstance(error, Exception) or (error and type(error).__name__ == "Failed"):
        return "failed", describe_error(error)
    is_cut = isinstance(error, KeyboardInterrupt) or type(error).__name__ == "CancelledError"
    if error and (is_cut or (isinstance(error, SystemExit) and error.code)):
        return "interrupted", describe_error(error) | {"message": str(error) or type(error).__name__}
    return "finished", None
