"""The debugger's end of a child process."""

from __future__ import annotations

import codecs
import contextlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from ..runs.errors import DebuggerError
from ..runs.plan import Target
from ..system import Inlet, ProcessTree, cause_of_death, remove_abandoned
from ..wire.protocol import encode
from ..wire.secrets import Secrets
from .environments import environment, interpreter
from .incoming import Incoming

_BOOT = Path(__file__).parents[1] / "wire" / "boot.py"
# The CrewAI adapter goes by a private name, so that it never stands in for a package of the user's.
_RUNTIMES = {"builtin": ["crewtui", "engine.child"], "crewai": ["_crewtui", "adapters.crewai.child"]}
_LOG_READ_BYTES = 64 * 1024


class Launch(NamedTuple):
    command: list[str]
    folder: str
    environment: dict[str, str]


class Process(Protocol):
    """The parts of a `ProcessTree` that a forked child has too. Its `pid` is 0 until it exists."""

    @property
    def pid(self) -> int: ...
    @property
    def returncode(self) -> int | None: ...
    @property
    def stdin(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...

    def wait(self) -> object: ...
    def kill_tree(self) -> None: ...


class Child:
    """A runtime that waits for its `start` message. It is stopped with all that it has started."""

    def __init__(self, target: Target, start: Callable[[Launch, int], Process] | None = None) -> None:
        self.launch = _launch(target)
        self.environment = self.launch.environment
        self.secrets = Secrets(self.environment)
        self._memory_folder: str | None = None
        self._incoming = Incoming(pipe := Inlet(), self.secrets.add)
        try:
            self._process = (start or _start)(self.launch, pipe.far_end)
        except OSError as error:
            self._incoming.close()
            raise DebuggerError(f"can't start {error.filename or self.launch.command[0]}: {error.strerror}.") from None
        except ValueError as error:  # a NUL, or text that this locale can't encode
            self._incoming.close()
            raise DebuggerError(f"a value in .env can't be passed on: {getattr(error, 'reason', error)}.") from None
        finally:
            os.close(pipe.far_end)
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        self._reaper.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def suits(self, target: Target) -> bool:
        """Whether this idle child is just what a new one would be."""
        return self._reaper.is_alive() and _launch(target) == self.launch

    def send(self, message: Mapping[str, Any]) -> None:
        """The program gets the real value of each secret."""
        assert self._process.stdin
        if message["type"] == "start":
            self._memory_folder = message.get("memory_folder")
        with contextlib.suppress(OSError, ValueError):  # it has died, which its reader will report
            self._process.stdin.write(self.secrets.restore(encode(message).decode()).encode())
            self._process.stdin.flush()

    def lines(self) -> Iterator[str]:
        return self._incoming.lines()

    def log(self) -> Iterator[str]:
        """What it prints. Each piece comes only once the secrets that the child had reported before it are known."""
        assert self._process.stderr
        for text in printed(self._process.stderr):
            self._incoming.catch_up()
            yield text

    def kill(self) -> None:
        if self._reaper.is_alive():
            self._process.kill_tree()
        if self.pid:  # else it has yet to be forked, which may take seconds
            self._reaper.join()
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def discard(self) -> None:
        """End a child that was never started."""
        self.kill()
        self._incoming.close()
        assert self._process.stderr
        self._process.stderr.close()

    def cause_of_death(self) -> str:
        self._reaper.join()
        return cause_of_death(self._process.returncode or 0)

    def _reap(self) -> None:
        self._process.wait()
        self._process.kill_tree()
        self._incoming.finish()
        if self._memory_folder:
            remove_abandoned(self._memory_folder)


def printed(pipe: IO[bytes]) -> Iterator[str]:
    """The text that a process writes to this pipe, as it comes. The pipe is closed at its end."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    with pipe:
        while read := os.read(pipe.fileno(), _LOG_READ_BYTES):
            yield decoder.decode(read.replace(os.linesep.encode(), b"\n"))
    if rest := decoder.decode(b"", final=True):
        yield rest


def _launch(target: Target) -> Launch:
    command = [interpreter(target), "-u", str(_BOOT), *_RUNTIMES[target.engine]]
    return Launch(command, target.folder, environment(target))


def _start(launch: Launch, stdout: int) -> Process:
    pipe = subprocess.PIPE
    return ProcessTree(
        launch.command, cwd=launch.folder, env=launch.environment, stdin=pipe, stdout=stdout, stderr=pipe
    )
