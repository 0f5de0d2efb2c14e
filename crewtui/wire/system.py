"""What differs between POSIX and Windows, for code that runs in the user's interpreter. See also ../system.py."""

from __future__ import annotations

import functools
import os
import sys
from typing import IO, Any, TextIO

WINDOWS = sys.platform == "win32"
CAN_FORK = sys.platform == "linux"  # on macOS, the system's own libraries may crash in a forked process

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _FAIL_AT_ONCE, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33
    _OWNER_ONLY = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)"  # and the system and its administrators
    _ACCESS_LIST = 4

    class _Overlapped(ctypes.Structure):
        _fields_ = (("internal", ctypes.c_void_p * 2), ("offset", ctypes.c_uint64), ("event", wintypes.HANDLE))

    @functools.cache
    def _library(name: str) -> ctypes.WinDLL:
        return ctypes.WinDLL(name, use_last_error=True)

    def _lock(descriptor: int, exclusive: bool, wait: bool) -> None:
        """Windows keeps others from reading locked bytes, so the lock is on one far past the file's end."""
        handle, place = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), _Overlapped(offset=1 << 62)
        flags = (_EXCLUSIVE if exclusive else 0) | (0 if wait else _FAIL_AT_ONCE)
        if not _library("kernel32").LockFileEx(handle, flags, 0, 1, 0, ctypes.byref(place)):
            code = ctypes.get_last_error()
            raise BlockingIOError if code == _LOCK_VIOLATION else ctypes.WinError(code)

    def keep_to_owner(folder: os.PathLike[str] | str) -> None:
        """Only its owner may read the folder, and what is put in it from now on."""
        security, rules = _library("advapi32"), wintypes.LPVOID()
        security.ConvertStringSecurityDescriptorToSecurityDescriptorW(_OWNER_ONLY, 1, ctypes.byref(rules), None)
        try:
            if not security.SetFileSecurityW(os.fspath(folder), _ACCESS_LIST, rules):
                raise PermissionError(ctypes.FormatError(ctypes.get_last_error()))
        finally:
            _library("kernel32").LocalFree(rules)

    def end_own_tree() -> None:
        """End this process at once. The debugger's job object takes along whatever it has started."""
        _library("kernel32").TerminateProcess(wintypes.HANDLE(-1), 1)

    def open_terminal(name: str) -> tuple[TextIO, TextIO]:
        """The keys and the screen of the terminal that the debugger lends."""
        return open("CONIN$", encoding="utf-8"), open("CONOUT$", "w", buffering=1, encoding="utf-8")  # noqa: PTH123

    # Popen's options for a process that ctrl+c must not reach.
    APART: dict[str, Any] = {"creationflags": 0x200}  # CREATE_NEW_PROCESS_GROUP

else:
    import fcntl

    def _lock(descriptor: int, exclusive: bool, wait: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))

    def keep_to_owner(folder: os.PathLike[str] | str) -> None:
        """Only its owner may read the folder, and what is put in it from now on."""
        os.chmod(folder, 0o700)  # noqa: PTH101

    def end_own_tree() -> None:
        """End this process at once, with whatever it has started."""
        import signal

        os.killpg(os.getpid(), signal.SIGKILL)

    def open_terminal(name: str) -> tuple[TextIO, TextIO]:
        """The keys and the screen of the terminal that the debugger lends."""
        keys, screen = (os.open(name, access | os.O_NOCTTY) for access in (os.O_RDONLY, os.O_WRONLY))
        return os.fdopen(keys), os.fdopen(screen, "w", buffering=1)

    APART: dict[str, Any] = {"start_new_session": True}


def lock(file: IO[Any] | int, wait: bool = True) -> None:
    """Lock an open file until it is closed or the process dies. Others can still read it.

    Without `wait`, raises BlockingIOError if the lock is held already. A forked process shares its parent's locks.
    """
    _lock(file if isinstance(file, int) else file.fileno(), exclusive=True, wait=wait)


def is_locked(path: os.PathLike[str] | str) -> bool:
    """Whether some living process, which may be this one, holds the file's lock."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            _lock(file.fileno(), exclusive=False, wait=False)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
