"""What differs between POSIX and Windows, on the debugger's side. Locks and private folders are in wire/system.py."""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from threading import Condition, Thread

_READ_BYTES = 64 * 1024

if sys.platform == "win32":
    import _winapi
    import ctypes
    import msvcrt
    import re
    import shutil

    import win32api
    import win32con
    import win32event
    import win32job

    from .wire.system import is_locked

    PYTHON_COMMAND = "python"
    DEFAULT_EDITOR = "notepad"
    # For a Python whose output we read. It would write to a console in UTF-8, but to a pipe in the code page.
    UTF_8_OUTPUT = {"PYTHONIOENCODING": "utf-8"}
    # The longest that the main thread may wait on a lock. Windows doesn't interrupt such a wait for ctrl+c.
    LONGEST_WAIT: float | None = 0.1
    _PYTHONS = ("Scripts/python.exe", "python.exe")  # a virtual environment's, and conda's
    _ENDINGS = (signal.SIGTERM, signal.SIGBREAK)
    _FROM_KEYS = (signal.SIGINT, signal.SIGBREAK)
    _ENDING_SECONDS = 2
    _CLOSING_SECONDS = 4  # Windows gives a process five, once its console is closed

    class ProcessTree(subprocess.Popen[bytes]):
        """A process with all that it starts, in a job object, so that none of them outlives this process."""

        def __init__(self, command: Sequence[str], apart: bool = True, **options: Any) -> None:
            self._job = win32job.CreateJobObject(None, "")
            self._set_limits(win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
            # Suspended, since a virtual environment's python.exe at once starts the real one.
            flags = win32con.CREATE_SUSPENDED | (subprocess.CREATE_NEW_PROCESS_GROUP if apart else 0)
            if not ctypes.windll.kernel32.GetConsoleCP():  # with no console to share, it would open a window
                flags |= subprocess.CREATE_NO_WINDOW
            super().__init__(runnable(command), creationflags=flags, **options)
            handle = int(vars(self)["_handle"])
            win32job.AssignProcessToJobObject(self._job, handle)
            ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(handle))

        def kill_tree(self) -> None:
            """Waits until they are gone, since their files and folders can't be deleted before that."""
            win32job.TerminateJobObject(self._job, 1)
            deadline, figures = time.monotonic() + _ENDING_SECONDS, win32job.JobObjectBasicAccountingInformation
            while win32job.QueryInformationJobObject(self._job, figures)["ActiveProcesses"]:
                if time.monotonic() > deadline:
                    return
                time.sleep(0.002)

        def interrupt_tree(self) -> None:
            with contextlib.suppress(OSError):
                self.send_signal(signal.CTRL_BREAK_EVENT)

        def _set_limits(self, flags: int) -> None:
            limits = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
            limits["BasicLimitInformation"]["LimitFlags"] = flags
            win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, limits)

    class Inlet:
        """A pipe from a child. `select` takes no pipes here, so it is a named one, which can be waited for."""

        def __init__(self) -> None:
            name = rf"\\.\pipe\crewtui-{os.urandom(16).hex()}"
            mode = _winapi.PIPE_ACCESS_INBOUND | _winapi.FILE_FLAG_OVERLAPPED | _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
            self._pipe = _winapi.CreateNamedPipe(name, mode, _winapi.PIPE_WAIT, 1, 0, _READ_BYTES, 0, 0)
            writing = _winapi.CreateFile(name, _winapi.GENERIC_WRITE, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
            self.far_end = msvcrt.open_osfhandle(writing, 0)
            self._bell = win32event.CreateEvent(None, False, False, None)

        def read(self) -> bytes:
            try:
                if not (waiting := _winapi.PeekNamedPipe(self._pipe)[0]):
                    raise BlockingIOError
                reading, _ = _winapi.ReadFile(self._pipe, waiting, overlapped=True)
                reading.GetOverlappedResult(True)
            except BrokenPipeError:
                return b""
            return reading.getbuffer() or b""

        def wait(self) -> None:
            with contextlib.suppress(BrokenPipeError):
                reading, state = _winapi.ReadFile(self._pipe, 0, overlapped=True)
                if state == _winapi.ERROR_IO_PENDING:
                    _winapi.WaitForMultipleObjects([reading.event, int(self._bell)], False, _winapi.INFINITE)
                    reading.cancel()
                    reading.GetOverlappedResult(True)

        def wake(self) -> None:
            win32event.SetEvent(self._bell)

        def close(self) -> None:
            _winapi.CloseHandle(self._pipe)

    def run_in_foreground(command: Sequence[str], **options: Any) -> int:
        """The console sends its signals to the command too. If this process is killed, so is the command."""
        streams = {"stdin": sys.__stdin__, "stdout": sys.__stdout__, "stderr": sys.__stderr__}
        with leaving_interrupts():
            process = ProcessTree(command, apart=False, **streams | options)
            code = process.wait()
        process._set_limits(0)  # what it has left running on purpose stays
        return code

    def start_without_signals(thread: Thread) -> None:
        thread.start()

    def exit_as(code: int) -> NoReturn:
        sys.exit(ctypes.c_int32(code).value)

    def cause_of_death(code: int) -> str:
        return f"exited with code {code:#X}".replace("0X", "0x") if code >> 30 else f"exited with code {code}"

    def runnable(command: Sequence[str]) -> str:
        """Left to itself, Windows looks for a program beside our own python.exe first, and finds no batch file."""
        words = [shutil.which(command[0]) or command[0], *command[1:]]
        if not words[0].lower().endswith((".cmd", ".bat")):
            return subprocess.list2cmdline(words)
        # cmd.exe runs it, and would take an & in a file's name for the start of another command.
        return " ".join(word if re.fullmatch(r"[\w.:/\\+-]+", word) else _quoted(word) for word in words)

    def _quoted(word: str) -> str:
        return '"{}"'.format(word.replace('"', '""').replace("%", "%%cd:~,%"))

    def variable_name(name: str) -> str:
        """A name's case makes no difference, and `os.environ` has them in capitals."""
        return name.upper()

    def split_command(line: str) -> list[str]:
        """A backslash is part of a path, and so is a space if the whole line names a program."""
        return [line] if shutil.which(line) else [word.strip("\"'") for word in shlex.split(line, posix=False)]

    def terminal_name() -> str | None:
        mode = ctypes.c_ulong()  # `isatty` is true of NUL as well
        keys = ctypes.c_void_p(int(win32api.GetStdHandle(win32api.STD_INPUT_HANDLE) or 0))
        return "CON" if ctypes.windll.kernel32.GetConsoleMode(keys, ctypes.byref(mode)) else None

    def is_network_drive(folder: Path) -> bool:
        kind: int = ctypes.windll.kernel32.GetDriveTypeW(folder.resolve().anchor)
        return kind == win32con.DRIVE_REMOTE

    def remove_abandoned(folder: str) -> None:
        """Finish `remove_after_exit` for the children that have ended."""
        for lock in Path(folder).glob("*.lock"):
            with contextlib.suppress(OSError):
                if (left := lock.with_suffix("")).is_dir() and not is_locked(lock):
                    for path in left.rglob("*"):
                        if not path.is_symlink():
                            path.chmod(0o700)  # a read-only file can't be deleted
                    shutil.rmtree(left)
                    lock.unlink()

    def on_termination_in(loop: AbstractEventLoop, handler: Callable[[], object]) -> None:
        on_termination(lambda: loop.call_soon_threadsafe(handler))

    def _also_when_console_closes() -> None:
        def closing(event: int) -> bool:
            if event >= win32con.CTRL_CLOSE_EVENT:
                signal.raise_signal(signal.SIGTERM)
                time.sleep(_CLOSING_SECONDS)  # the process is ended as soon as this returns
            return False

        win32api.SetConsoleCtrlHandler(closing, True)

else:
    import functools
    import selectors

    PYTHON_COMMAND = "python3"
    DEFAULT_EDITOR = "vi"
    UTF_8_OUTPUT: dict[str, str] = {}
    LONGEST_WAIT: float | None = None
    _PYTHONS = ("bin/python",)
    _ENDINGS = (signal.SIGTERM, signal.SIGHUP)
    _SET_PARENT_DEATH_SIGNAL = 1
    _FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
    _PASSED_ON = (*_ENDINGS, *_FROM_KEYS, signal.SIGUSR1, signal.SIGUSR2)

    class ProcessTree(subprocess.Popen[bytes]):
        """A process with all that it starts, in a process group. The terminal's ctrl+c doesn't reach them."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            super().__init__(command, start_new_session=True, **options)

        def kill_tree(self) -> None:
            kill_group(self.pid)

        def interrupt_tree(self) -> None:
            """Ask them to end, as ctrl+c would."""
            kill_group(self.pid, signal.SIGINT)

    class Inlet:
        """A pipe from a child, which is given `far_end`. One thread waits for it, and any may read it."""

        def __init__(self) -> None:
            (self._pipe, self.far_end), (self._ringing, self._bell) = os.pipe(), os.pipe()
            self._selector = selectors.PollSelector()
            for descriptor in (self._pipe, self._ringing):
                self._selector.register(descriptor, selectors.EVENT_READ)
            for descriptor in (self._pipe, self._bell):
                os.set_blocking(descriptor, False)

        def read(self) -> bytes:
            """Gives nothing at its end. Raises BlockingIOError if it is empty for now."""
            return os.read(self._pipe, _READ_BYTES)

        def wait(self) -> None:
            """Until it may have something to read, or `wake` has been called."""
            if any(key.fd == self._ringing for key, _ in self._selector.select()):
                os.read(self._ringing, _READ_BYTES)

        def wake(self) -> None:
            with contextlib.suppress(BlockingIOError):
                os.write(self._bell, b".")

        def close(self) -> None:
            for descriptor in (self._pipe, self._ringing, self._bell):
                os.close(descriptor)

    def kill_group(leader: int, number: int = signal.SIGKILL) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, number)

    def run_in_foreground(command: Sequence[str], **options: Any) -> int:
        """Run a command with our streams and signals, and return its code for `exit_as`. For the main thread only."""
        process: subprocess.Popen[bytes] | None = None
        early: list[int] = []

        def pass_on(number: int, _: object) -> None:
            if process is None:
                early.append(number)
            elif number not in _FROM_KEYS or not terminal_name():  # a terminal sends those to the command too
                process.send_signal(number)

        with _handling(_PASSED_ON, pass_on):
            process = subprocess.Popen(command, close_fds=False, preexec_fn=_dying_with_us(), **options)
            for number in early:
                process.send_signal(number)
            if sys.platform == "linux":  # which can tell a signal sent by `kill` from one sent by the terminal
                awaited = {*_FROM_KEYS, signal.SIGCHLD}
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
                while process.poll() is None:
                    if (sent := signal.sigtimedwait(awaited, 0.5)) and sent.si_code <= 0:
                        process.send_signal(sent.si_signo)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            return process.wait()

    def _dying_with_us() -> Callable[[], object] | None:
        """SIGKILL can't be passed on, but Linux can be asked to do that."""
        import ctypes

        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        return prctl and functools.partial(prctl, _SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))

    def start_without_signals(thread: Thread) -> None:
        """So that `run_in_foreground` gets them all."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [*_PASSED_ON, signal.SIGCHLD])
        try:
            thread.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def exit_as(code: int) -> NoReturn:
        """End this process as a command ended: with its exit code, or by its signal."""
        if code < 0:
            for stream in filter(None, [sys.stdout, sys.stderr]):
                with contextlib.suppress(OSError):
                    stream.flush()
            with contextlib.suppress(OSError):  # SIGKILL has no handler
                signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        sys.exit(128 - code if code < 0 else code)

    def cause_of_death(code: int) -> str:
        name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
        return f"was ended by {name}" if code < 0 else f"exited with code {code}"

    def runnable(command: Sequence[str]) -> Sequence[str]:
        """The command as `subprocess` should be given it."""
        return command

    def variable_name(name: str) -> str:
        return name

    def split_command(line: str) -> list[str]:
        return shlex.split(line)

    def terminal_name() -> str | None:
        """The terminal that our keys come from, if they do."""
        return os.ttyname(0) if os.isatty(0) else None

    def is_network_drive(folder: Path) -> bool:
        """There are no drives. The list of mounts tells."""
        return False

    def remove_abandoned(folder: str) -> None:
        """A child's helper process has done that."""

    def on_termination_in(loop: AbstractEventLoop, handler: Callable[[], object]) -> None:
        loop.add_signal_handler(signal.SIGTERM, handler)

    def _also_when_console_closes() -> None:
        """That is SIGHUP."""


def on_termination(handler: Callable[[], object] | None = None) -> None:
    """When this process is told to end or loses its terminal, call `handler`, or else raise KeyboardInterrupt."""
    for number in _ENDINGS:
        if signal.getsignal(number) is signal.SIG_DFL:  # under nohup, SIGHUP stays ignored
            signal.signal(number, (lambda *_: handler()) if handler else signal.default_int_handler)
    _also_when_console_closes()


def leaving_interrupts() -> contextlib.AbstractContextManager[None]:
    """Inside this, the keys that interrupt a program are meant for another one, which gets them too."""
    return _handling(_FROM_KEYS, lambda *_: None)


def wait_for(lock: Condition, condition: Callable[[], bool], timeout: float | None) -> bool:
    """`lock.wait_for`, which ctrl+c interrupts on every system."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while LONGEST_WAIT and deadline - time.monotonic() > LONGEST_WAIT:
        if lock.wait_for(condition, LONGEST_WAIT):
            return True
    return lock.wait_for(condition, None if timeout is None else deadline - time.monotonic())


def python_in(environment: Path) -> Path | None:
    """The interpreter of a virtual or conda environment."""
    return next((python for name in _PYTHONS if (python := environment / name).exists()), None)


@contextlib.contextmanager
def _handling(numbers: Sequence[signal.Signals], handler: Callable[[int, Any], None]) -> Iterator[None]:
    heeded = [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
