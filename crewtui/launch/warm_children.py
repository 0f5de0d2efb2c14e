"""Children that start at once, because they are forked from a process that has imported the runtime."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Collection

from .. import system
from ..runs.plan import Target
from ..wire.protocol import FORK_SERVER, Warm, encode
from ..wire.system import CAN_FORK
from .child import Child, Launch, Process


class WarmChildren:
    """Serves any number of runs, from any thread. Where the system can't fork, they are ordinary children."""

    def __init__(self, offline: bool = False) -> None:
        self._offline = offline
        self._lock = threading.Lock()
        self._servers: dict[tuple[str, ...], _ForkServer] = {}  # by command and folder

    def child_for(self, target: Target) -> Child:
        return Child(target, self._fork if CAN_FORK else None)

    def prepare(self, child: Child, models: Collection[str], libraries: Collection[str], live: bool) -> None:
        """Import what this child's run has turned out to need, for those that follow it."""
        with self._lock:
            if server := self._servers.get(_key(child.launch)):
                server.warm(warm_order(models, libraries, self._offline, live))

    def close(self) -> None:
        with self._lock:
            while self._servers:
                self._servers.popitem()[1].close()

    def _fork(self, launch: Launch, stdout: int) -> Process:
        with self._lock:
            server = self._servers.get(_key(launch))
            if server is None or not server.suits(launch):
                if server:
                    server.close()
                server = self._servers[_key(launch)] = _ForkServer(launch)
                server.warm(warm_order((), (), self._offline, live=False))
            return server.fork(os.dup(stdout))


def warm_order(models: Collection[str], libraries: Collection[str], offline: bool, live: bool) -> Warm:
    return {"type": "warm", "models": sorted(models), "libraries": sorted(libraries), "offline": offline, "live": live}


def _key(launch: Launch) -> tuple[str, ...]:
    return (*launch.command, launch.folder)


class _ForkServer:
    """Its first child goes ahead alone, until that makes a live call or ends, to show what the rest will import."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [*launch.command, FORK_SERVER],
                cwd=launch.folder,
                env=launch.environment,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._orders: list[Warm] = []
        self._has_scout = False
        self._held: list[list[int]] | None = []

    def suits(self, launch: Launch) -> bool:
        return launch == self._launch and self._process.poll() is None

    def warm(self, order: Warm) -> None:
        with self._lock, contextlib.suppress(OSError):  # it has died, which its children's readers will report
            if order not in self._orders:
                self._orders.append(order)
                self._control.send(encode(order))
        if order["live"]:
            self.release()

    def fork(self, stdout: int) -> Process:
        (stdin, ours_in), (ours_err, stderr), (ours_report, report) = (os.pipe() for _ in range(3))
        with self._lock:
            if self._has_scout and self._held is not None:
                self._held.append([stdin, stdout, stderr, report])
            else:
                self._ask_for_child([stdin, stdout, stderr, report])
            self._has_scout = True
        return _Forked(ours_in, ours_err, ours_report, self)

    def release(self) -> None:
        with self._lock:
            held, self._held = self._held, None
            for descriptors in held or ():
                self._ask_for_child(descriptors)

    def close(self) -> None:
        """Those of its children that are still running are then killed by their owners."""
        self._process.kill()
        self._process.wait()
        self.release()
        self._control.close()

    def _ask_for_child(self, descriptors: list[int]) -> None:
        with contextlib.suppress(OSError):
            socket.send_fds(self._control, [b"fork"], descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


class _Forked:
    """A child of the fork server. Its pipes can be used before it exists."""

    def __init__(self, stdin: int, stderr: int, report: int, server: _ForkServer) -> None:
        self.stdin, self.stderr = os.fdopen(stdin, "wb"), os.fdopen(stderr, "rb")
        self.pid = 0
        self.returncode: int | None = None
        self._report, self._server = report, server
        self._is_unwanted = False

    def wait(self) -> None:
        with os.fdopen(self._report, "rb") as report:
            self.pid = int(report.readline() or 0)
            if self._is_unwanted:
                self.kill_tree()
            self.returncode = int(report.readline() or -9)  # with no word from the server, it is killed
        self._server.release()

    def kill_tree(self) -> None:
        """One that has yet to be forked is killed as soon as it is."""
        self._is_unwanted = True
        if not self.pid:
            self._server.release()  # or whoever is writing to it would wait for as long as it is held
            return
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)  # in its first moments it has no group of its own
        system.kill_group(self.pid)
