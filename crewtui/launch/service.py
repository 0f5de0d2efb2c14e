"""A program that is watched: its process, its output, and the connection that each of its runs makes."""

from __future__ import annotations

import contextlib
import hmac
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..runs.validation import check
from ..system import UTF_8_OUTPUT, ProcessTree
from ..wire.protocol import MAX_MESSAGE_BYTES, encode
from ..wire.secrets import Secrets, with_bare_marks
from ..wire.watching import HOST, Hello, Screen
from .child import printed
from .connection import LOG_CHARACTERS
from .streamed_secrets import Trickle

_HELLO_SECONDS = 30
_SHUTDOWN_SECONDS = 3


class Listener:
    """`arrive` is called on a thread of its own for each connection that knows the word."""

    def __init__(self, salt: str, arrive: Callable[[Hello, socket.socket, Iterator[bytes]], None]) -> None:
        self._socket, self._arrive = socket.create_server((HOST, 0), backlog=512), arrive
        word, reply = os.urandom(16).hex(), os.urandom(16).hex()
        self.screen: Screen = {"port": self._socket.getsockname()[1], "word": word, "reply": reply, "salt": salt}
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # which wakes the thread that waits on it
        self._socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._greet, args=(self._socket.accept()[0],), daemon=True).start()

    def _greet(self, connection: socket.socket) -> None:
        try:
            connection.settimeout(_HELLO_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(f"{self.screen['word']}\n".encode())
            lines = _lines_of(connection)
            check(hello := json.loads(next(lines, b"")), Hello, "hello")
            if not hmac.compare_digest(hello["reply"].encode(), self.screen["reply"].encode()):
                raise ValueError("it is not the program")
            connection.settimeout(None)
        except (OSError, ValueError):
            return connection.close()
        return self._arrive(hello, connection, lines)


def _lines_of(connection: socket.socket) -> Iterator[bytes]:
    """A last line without its end was cut short by a kill, and is left out."""
    with contextlib.suppress(OSError, ValueError), connection.makefile("rb") as stream:
        while (line := stream.readline(MAX_MESSAGE_BYTES)).endswith(b"\n"):
            yield line


class Request:
    """One run in the program. It stands where a child process would, but ending it only hangs up."""

    def __init__(self, hello: Hello, connection: socket.socket, lines: Iterator[bytes], program: Program) -> None:
        # Only the debugger's own environment will be there for a replay. Other secrets are kept, sealed.
        self.environment = dict(os.environ)
        self.secrets = Secrets(self.environment)
        self._hello, self._connection, self._lines, self._program = hello, connection, lines, program

    def send(self, message: Mapping[str, Any]) -> None:
        if message["type"] == "start":  # the journal's salt is known by now
            learn_secrets(self.secrets, self._hello)
            return
        with contextlib.suppress(OSError):
            self._connection.sendall(self.secrets.restore(encode(message).decode()).encode())

    def lines(self) -> Iterator[str]:
        for line in self._lines:
            if line.startswith(b'{"type":"secret"'):
                for secrets in (self.secrets, self._program.secrets):
                    secrets.add(json.loads(line)["value"])
            yield line.decode(errors="replace")

    def log(self) -> Iterator[str]:
        """What is printed can't be told apart by request, so it is all the program's."""
        return iter(())

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()

    def discard(self) -> None:
        self.kill()

    def cause_of_death(self) -> str:
        return "ended while the request was under way"


def learn_secrets(secrets: Secrets, hello: Hello) -> None:
    secrets.learn(hello["environment"])
    for secret in hello["secrets"]:
        secrets.add(secret)


class Program:
    """`changed` is called on another thread, when it has printed something or has ended."""

    def __init__(
        self,
        command: Sequence[str],
        folder: str,
        environment: dict[str, str],
        secrets: Secrets,
        changed: Callable[[], None],
    ) -> None:
        self.secrets, self._changed = secrets, changed
        self.ending = ""  # such as "exited with code 1"
        self.log = ""
        kept = [sys.executable, "-P", "-m", f"{__package__}.keeper", *command]
        pipe, environment = subprocess.PIPE, UTF_8_OUTPUT | environment
        self._process = ProcessTree(kept, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_log, self._await_end)]
        for reader in self._readers:
            reader.start()

    def hide_again(self) -> None:
        """It may have printed a secret before any run told of it."""
        self.log = self.secrets.scrub_for_good(self.log)

    def close(self) -> None:
        """It is asked to end first, as ctrl+c would, so that a server can shut down in good order."""
        if not self.ending:
            self._process.interrupt_tree()
            self._readers[1].join(_SHUTDOWN_SECONDS)
        self._process.kill_tree()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()

    def _read_log(self) -> None:
        assert self._process.stderr
        lines = Trickle(self.secrets, "line")
        for text in printed(self._process.stderr):
            self._add(lines.feed(text))
        self._add(lines.feed("", is_last=True))

    def _add(self, text: str) -> None:
        if text:
            self.log = (self.log + with_bare_marks(text))[-LOG_CHARACTERS:]
            self._changed()

    def _await_end(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            ending = pipe.readline().decode(errors="replace").strip()
        self._readers[0].join(0.5)  # its last words say why
        self.ending = ending or "was killed"
        self._changed()
