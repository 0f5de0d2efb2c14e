"""Recording what a process prints and how it ends, and playing that back."""

from __future__ import annotations

import marshal
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ...wire.payloads import OutsideResult
from .. import boundary, spans
from ..files import appends, tool_outputs
from ..overrides import overrides
from .commands import Command
from .request_span import LARGEST_STORED, RequestSpan, as_text

StartProcess = Callable[[Any, dict[str, Any]], None]  # Popen's own __init__, given the arguments and the options

_STREAMS = {"stdout": 1, "stderr": 2}
_GRACE = 0.5  # seconds for its output to end after it has; a daemon that it started may hold the pipe for good
_STAND_IN = """
import marshal, os, sys
with open(sys.argv[1], "rb") as file:
    output, errors, code = marshal.load(file)
os.unlink(sys.argv[1])
for stream, data in (sys.stdout.buffer, output), (sys.stderr.buffer, errors):
    stream.write(data)
    stream.flush()
sys.exit(code)
"""
_OF_THE_STREAMS = ("stdin", *_STREAMS, "bufsize", "text", "universal_newlines", "encoding", "errors")
_OF_THE_GROUP = ("start_new_session", "process_group", "preexec_fn", "creationflags")  # the program may signal it so


def play(start: StartProcess, options: dict[str, Any], result: OutsideResult | None) -> None:
    """Start a process that only prints what was recorded. Pipes, redirection and waiting then work as they did."""
    outcome: tuple[Any, ...] = b"", b"", 0
    kept = {name: options[name] for name in (*_OF_THE_STREAMS, *_OF_THE_GROUP) if name in options}
    if result:
        native = result["native"]
        output, errors = (
            text.encode(codec, "replace")
            for text, codec in zip((result["text"], native["stderr"]), native["codecs"], strict=True)
        )
        unwritten = (
            b"" if _is_appended(options.get(name), native.get("at", {}).get(name), data) else data
            for name, data in zip(_STREAMS, (output, errors), strict=True)
        )
        outcome = *unwritten, native["code"]
    with tempfile.NamedTemporaryFile(delete=False) as file:
        file.write(marshal.dumps(outcome))
    start([sys.executable, "-ISc", _STAND_IN, file.name], kept)


class Recording:
    """Copies a live process's output on to where the program sent it."""

    def __init__(self, call: RequestSpan, command: Command) -> None:
        self.ended: Future[None] = Future()  # the program may now learn that the process is over
        self.is_ending = False  # something will set `ended`. Windows' event loop polls before it tells us
        self.was_ended = False  # by the program; on Windows its exit code doesn't tell
        self._call, self._command, self._tools = call, command, boundary.observations()
        self._printed = {name: bytearray() for name in _STREAMS}
        self._appended_at: dict[str, int] = {}  # where each stream begins in a file that it is appended to
        self._copiers: list[tuple[threading.Thread, bool]] = []  # and whether the program reads what each copies

    def start(self, process: Any, start: StartProcess, args: Any, options: dict[str, Any]) -> None:
        args, options = self._command.before_start(args, options)
        self._appended_at = {name: size for name in _STREAMS if (size := _appended_size(options.get(name))) is not None}
        wanted = {name: options.get(name) for name in _STREAMS}
        places = {name: _descriptor(name, place) for name, place in wanted.items()}
        if wanted["stderr"] is not None and places["stderr"] == places["stdout"] > 0:
            places["stderr"] = subprocess.STDOUT  # one pipe keeps their order
        diverted = {name: place for name, place in places.items() if place >= 0 and not os.isatty(place)}
        if overrides.recording:  # a process that outlives the service must keep its output
            diverted = {name: place for name, place in diverted.items() if wanted[name] is not None}
        changes = dict.fromkeys(diverted, subprocess.PIPE) | {n: p for n, p in places.items() if p == subprocess.STDOUT}
        start(args, options | changes)
        for name in _STREAMS:
            if (stream := getattr(process, name)) is None:
                continue
            source = os.dup(stream.fileno())
            if name in diverted:
                destination = os.dup(diverted[name])
                stream.close()
                setattr(process, name, None)
            else:
                reading_end, destination = os.pipe()
                os.dup2(reading_end, stream.fileno(), inheritable=False)
                os.close(reading_end)
            copier = threading.Thread(target=self._copy, args=(name, source, destination), daemon=True)
            copier.start()
            self._copiers.append((copier, wanted[name] is not None))

    def end_with(self, wait: Callable[[], int]) -> None:
        self.is_ending = True
        with boundary.unwatched():
            spans.in_thread(lambda: self._end(wait()))

    def _end(self, code: int) -> None:
        try:
            for copier, _ in self._copiers:
                copier.join(_GRACE)
            for copier in (copier for copier, is_read in self._copiers if is_read and copier.is_alive()):
                self._release()  # it may be waiting for the end before it reads
                copier.join()
            self._report(code)
        finally:
            self._release()

    def _release(self) -> None:
        if not self.ended.done():
            self.ended.set_result(None)

    def _report(self, code: int) -> None:
        used, wrote = self._command.files.after_end()
        self._call.observed.update({"read": used, "wrote": wrote})
        for observed in self._tools:
            inputs = {name: stamp for name, stamp in used.items() if name.startswith(("file:", "maybe:"))}
            observed["read"] = inputs | observed.get("read", {})
        # A signal usually means that the program ended it, after a time that a replay can't repeat.
        if code < 0 or self.was_ended or sum(map(len, self._printed.values())) > LARGEST_STORED:
            self._call.finish_unstored(f"exit {code}")
            return
        (output, output_codec), (errors, errors_codec) = (as_text(bytes(each)) for each in self._printed.values())
        native = {"stderr": errors, "codecs": [output_codec, errors_codec], "code": code, "at": self._appended_at}
        self._call.finish({"status": f"exit {code}", "text": output, "native": native}, failed=code != 0)

    def _copy(self, name: str, source: int, destination: int) -> None:
        with suppress(OSError), open(source, "rb", 0) as reader, open(destination, "wb") as writer:
            while data := reader.read(65536):
                if len(self._printed[name]) <= LARGEST_STORED:
                    self._printed[name] += data
                writer.write(data)
                writer.flush()


def _appended_file(place: Any) -> str | None:
    return None if place is None else appends.path_of(_descriptor("", place))


def _appended_size(place: Any) -> int | None:
    return os.path.getsize(path) if (path := _appended_file(place)) else None  # noqa: PTH202


def _is_appended(place: Any, offset: int | None, data: bytes) -> bool:
    path = _appended_file(place)
    return bool(path and offset is not None and (tool_outputs.content_of(path, offset) or b"").startswith(data))


def _descriptor(name: str, place: Any) -> int:
    """Negative for subprocess's PIPE, STDOUT and DEVNULL."""
    return _STREAMS[name] if place is None else place if isinstance(place, int) else place.fileno()
