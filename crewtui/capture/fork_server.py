"""A process that imports a runtime once, and forks a child for each run. It never loads the user's code.

Its standard input is a socket. A message with four descriptors asks for a child: they are its standard streams, and a
pipe on which its process id and then its exit code are written. Any other message is a `Warm`.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable

from ..wire.protocol import FORK_SERVER, Warm

_MESSAGE_BYTES = 1 << 16


def wait_to_be_forked(warm: Callable[[Warm], None]) -> None:
    """Returns only in a child, which then has its own standard streams."""
    control = socket.socket(fileno=os.dup(0))
    reports: dict[int, int] = {}
    signal.signal(signal.SIGCHLD, lambda *_: _report_ends(reports))  # so that a long import delays no report
    # A signal that comes just before a wait, or to another thread, does not end that wait. This pipe does.
    ringing, bell = os.pipe()
    os.set_blocking(bell, False)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
    while True:
        _report_ends(reports)
        if ringing in select.select([control.fileno(), ringing], [], [])[0]:
            os.read(ringing, _MESSAGE_BYTES)
            continue
        message, descriptors, _, _ = socket.recv_fds(control, _MESSAGE_BYTES, 4)
        if not message:
            os._exit(0)
        if not descriptors:
            with contextlib.suppress(Exception):  # it will come up again in the run, where it can be reported
                warm(json.loads(message))
            gc.freeze()  # a collection would touch each object, and so copy its page into the child
            continue
        *streams, report = descriptors
        is_safe = threading.active_count() == 1  # a library's thread would be missing in the child
        if (pid := os.fork()) == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
            control.close()
            _become_child(streams, [ringing, bell, report, *reports.values()], is_safe)
            return
        _report(report, pid)
        reports[pid] = report
        for stream in streams:
            os.close(stream)


def _become_child(streams: list[int], others: list[int], is_safe: bool) -> None:
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in (*streams, *others):
        os.close(descriptor)
    if not is_safe:
        os.execv(sys.executable, [argument for argument in sys.orig_argv if argument != FORK_SERVER])
    importlib.invalidate_caches()
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # `random` does this by itself


def _report_ends(reports: dict[int, int]) -> None:
    for pid in list(reports):
        with contextlib.suppress(ChildProcessError):  # this handler may interrupt itself
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                _report(reports[pid], os.waitstatus_to_exitcode(status))
                os.close(reports.pop(pid))


def _report(pipe: int, number: int) -> None:
    with contextlib.suppress(BrokenPipeError):
        os.write(pipe, b"%d\n" % number)
