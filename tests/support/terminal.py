"""A command in a pseudo-terminal of its own, for tests and benchmarks."""

import os
import re
import select
import struct
import subprocess
import sys
import time

import pytest

if sys.platform != "win32":
    import fcntl
    import termios

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class Terminal:
    def __init__(self, command, size=(120, 36), cwd=None, env=None):
        if sys.platform == "win32":
            pytest.skip("Windows has no POSIX pseudo-terminals")
        self.output = bytearray()  # grows in place, or the copying would count as the command's time
        self._read_to = 0
        self._keyboard, self._tty = os.openpty()
        fcntl.ioctl(self._tty, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.original_modes = self.modes
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", **(env or {})},
            stdin=self._tty,
            stdout=self._tty,
            stderr=self._tty,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self._tty)

    @property
    def modes(self):
        return termios.tcgetattr(self._tty)

    @property
    def children(self):
        listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True).stdout.splitlines()
        return [int(pid) for pid, parent in map(str.split, listed) if int(parent) == self.process.pid]

    @property
    def is_suspended(self):
        self.quieten()  # it can't get that far while its output waits to be read
        return os.WIFSTOPPED(os.waitpid(self.process.pid, os.WUNTRACED | os.WNOHANG)[1])

    def send(self, keys):
        """Type, and return the time. Only output after this counts for `expect`."""
        self._read_to = len(self.output)
        os.write(self._keyboard, keys.encode())
        return time.perf_counter()

    def read(self, seconds):
        """Take in what arrives first within this time. Returns whether anything did."""
        ready = bool(select.select([self._keyboard], [], [], seconds)[0])
        self.output += os.read(self._keyboard, 1 << 20) if ready else b""
        return ready

    def expect(self, text, seconds=60):
        """Wait until this text has been drawn, and return the time."""
        deadline = time.perf_counter() + seconds
        while text.encode() not in (drawn := _ESCAPE.sub(b"", self.output[self._read_to :])):
            assert time.perf_counter() < deadline, f"{text!r} never came: {drawn[-3000:].decode(errors='replace')}"
            self.read(0.1)
        return time.perf_counter()

    def quieten(self, seconds=0.05):
        while self.read(seconds):
            pass

    def wait(self, seconds=60):
        deadline = time.perf_counter() + seconds
        while self.read(0.02) or self.process.poll() is None:
            assert time.perf_counter() < deadline, "the command is still running"
        return self.process.returncode

    def hang_up(self):
        if self._keyboard is not None:
            os.close(self._keyboard)
            self._keyboard = None
