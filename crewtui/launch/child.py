"""The debugger's end of a child process."""

from __future__ import annotations

import codecs
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..runs.errors import DebuggerError
from ..runs.plan import Target
from ..wire.protocol import encode
from ..wire.secrets import Secrets
from .environments import environment, interpreter
from .incoming import Incoming

_BOOT = Path(__file__).parents[1] / "wire" / "boot.py"
# The CrewAI adapter goes by a private name, so that it never stands in for a package of the user's.
_RUNTIMES = {"builtin": ["crewtui", "engine.child"], "crewai": ["_crewtui", "adapters.crewai.child"]}
_LOG_READ_BYTES = 64 * 1024


class Child:
    """A runtime that waits for its `start` message. It leads a process group, so it can be stopped whole."""

    def __init__(self, target: Target) -> None:
        self.environment = environment(target)
        self.secrets = Secrets(self.environment)
        self._command = _command(target)
        self._folder = target.folder
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                self._command,
                cwd=target.folder,
                env=self.environment,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise DebuggerError(f"can't start {error.filename or self._command[0]}: {error.strerror}.") from None
        except ValueError as error:  # a NUL, or text that this locale can't encode
            raise DebuggerError(f"a value in .env can't be passed on: {getattr(error, 'reason', error)}.") from None
        self.pid = self._process.pid
        assert self._process.stdout
        self._incoming = Incoming(self._process.stdout, self.secrets.add)
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        self._reaper.start()

    def suits(self, target: Target) -> bool:
        """Whether this idle child is just what a new one would be."""
        wanted = (_command(target), target.folder, environment(target))
        return self._reaper.is_alive() and wanted == (self._command, self._folder, self.environment)

    def send(self, message: Mapping[str, Any]) -> None:
        """The program gets the real value of each secret."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has died, which its reader will report
            self._process.stdin.write(self.secrets.restore(encode(message).decode()).encode())
            self._process.stdin.flush()

    def lines(self) -> Iterator[str]:
        return self._incoming.lines()

    def log(self) -> Iterator[str]:
        """What it prints. Each piece comes only once the secrets that the child had reported before it are known."""
        assert self._process.stderr
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        with self._process.stderr as pipe:
            while read := os.read(pipe.fileno(), _LOG_READ_BYTES):
                self._incoming.catch_up()
                yield decoder.decode(read)
        yield decoder.decode(b"", final=True)

    def kill(self) -> None:
        if self._reaper.is_alive():
            self._kill_group()
        self._reaper.join()
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()

    def discard(self) -> None:
        """End a child that was never started."""
        self.kill()
        for pipe in filter(None, [self._process.stdout, self._process.stderr]):
            pipe.close()

    def cause_of_death(self) -> str:
        code = self._process.returncode
        return f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"

    def _reap(self) -> None:
        self._process.wait()
        self._kill_group()

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)


def _command(target: Target) -> list[str]:
    return [interpreter(target), "-u", str(_BOOT), *_RUNTIMES[target.engine]]
