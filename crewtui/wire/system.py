"""What differs between POSIX and Windows, for code that runs in the user's interpreter. See also ../system.py."""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any, TextIO

WINDOWS = sys.platform == "win32"
CAN_FORK = sys.platform == "linux"  # on macOS, the system's own libraries may crash in a forked process

_ON_A_DRIVE = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_held: list[object] = []  # for as long as this process lives

if sys.platform == "win32":
    import _winapi
    import ctypes
    import genericpath
    import msvcrt
    import nt
    from ctypes import wintypes

    _FAIL_AT_ONCE, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33
    _OWNER_ONLY = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)"  # and the system and its administrators
    _ACCESS_LIST, _ESCAPE_CODES, _MOST_SPELLINGS = 4, 4, 100_000
    _spellings: dict[str, str] = {}

    DEVICES = ("\\\\.\\",)  # NUL, the console and pipes
    SYSTEM_FOLDERS = (os.environ.get("SYSTEMROOT", ""),)
    PREFIX_FOLDERS = ("Scripts", "Lib", "Library", "DLLs", "share")  # those of an installation of Python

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

    def empty_input() -> int:
        """A descriptor with nothing to read. NUL would pass for a terminal, and programs would ask questions."""
        reading, writing = os.pipe()
        os.close(writing)
        return reading

    def set_up_streams() -> None:
        """Make the standard streams UTF-8 whatever the code page, and have a console understand colours."""
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        for number in (_winapi.STD_OUTPUT_HANDLE, _winapi.STD_ERROR_HANDLE):
            handle, mode = wintypes.HANDLE(_winapi.GetStdHandle(number)), wintypes.DWORD()
            if _library("kernel32").GetConsoleMode(handle, ctypes.byref(mode)):
                _library("kernel32").SetConsoleMode(handle, mode.value | _ESCAPE_CODES)

    def one_spelling(path: str) -> str:
        """An absolute path as it was first spelt, since letter case makes no difference to the file that it names."""
        if path.startswith("\\\\?\\"):
            path = "\\\\" + path[8:] if path[4:8].upper() == "UNC\\" else path[4:]
        if (known := _spellings.get(folded := path.lower())) is None:
            if len(_spellings) > _MOST_SPELLINGS:
                for each in list(_spellings)[_MOST_SPELLINGS // 2 :]:
                    _spellings.pop(each, None)
            folder, name = os.path.split(path)
            known = _spellings.setdefault(folded, os.path.join(one_spelling(folder), name) if name else path)  # noqa: PTH118
        return known

    def as_below(path: str) -> str:
        """What to add to a folder's path, to get this absolute path's own place in it. The drive becomes a folder."""
        return f"\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\{path[0]}{path[2:]}"

    def from_below(place: str) -> str:
        return one_spelling(f"\\{place[4:]}" if place.startswith("\\UNC\\") else f"{place[1:2]}:\\{place[3:]}")

    def expose_file_calls() -> None:
        """Make the few calls that go straight to Windows use `os` and `open`, as they do elsewhere."""
        for name in ("exists", "lexists", "isdir", "isfile", "islink"):
            if hasattr(genericpath, name):
                setattr(os.path, name, getattr(genericpath, name))
        vars(_winapi).pop("CopyFile2", None)  # shutil.copy2 does without
        real_absolute, real_folder = os.path.abspath, nt.getcwd

        @functools.wraps(real_absolute)
        def absolute(path: Any) -> Any:
            if isinstance(path := os.fspath(path), str) and (folder := os.getcwd()) != real_folder():  # noqa: PTH109
                path = os.path.join(folder, path)  # noqa: PTH118
            return real_absolute(path)

        os.path.abspath = absolute

    @contextlib.contextmanager
    def as_it_lands(descriptor: int, data: Any) -> Iterator[Any]:
        """The bytes that `os.write` would put in the file. Inside this, it puts there just what it is given."""
        mode = msvcrt.setmode(descriptor, os.O_BINARY)
        try:
            yield bytes(data).replace(b"\n", b"\r\n") if mode == os.O_TEXT else data
        finally:
            msvcrt.setmode(descriptor, mode)

    def last_change(status: os.stat_result) -> int:
        """In nanoseconds. Here, `st_ctime` is when the file was created."""
        return max(status.st_mtime_ns, status.st_ctime_ns)

    def remove_after_exit(folder: str) -> None:
        """The job object would end a helper process too. So `remove_abandoned` does it, once this lock is free."""
        _held.append(file := open(f"{folder}.lock", "wb"))  # noqa: PTH123, SIM115
        lock(file)

    # Popen's options for a process that ctrl+c must not reach.
    APART: dict[str, Any] = {"creationflags": 0x200}  # CREATE_NEW_PROCESS_GROUP

else:
    import fcntl

    DEVICES = ("/dev/", "/proc/", "/sys/")
    SYSTEM_FOLDERS = ("/etc",)
    PREFIX_FOLDERS = ("bin", "lib", "share", "ssl")
    _CLEANER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"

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

    def empty_input() -> int:
        return os.open(os.devnull, os.O_RDONLY)

    def set_up_streams() -> None:
        """They follow the locale."""

    def one_spelling(path: str) -> str:
        return path

    def as_below(path: str) -> str:
        return path

    def from_below(place: str) -> str:
        return place

    def expose_file_calls() -> None:
        """All of them go through `os` and `open` already."""

    def as_it_lands(descriptor: int, data: Any) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext(data)

    def last_change(status: os.stat_result) -> int:
        return status.st_ctime_ns

    def remove_after_exit(folder: str) -> None:
        """Remove the folder even if this process is killed. Another process does it, once its input is closed.

        That process shares the log's pipe, whose end the debugger waits for.
        """
        import subprocess

        command = [sys.executable, "-I", "-S", "-c", _CLEANER, folder]
        _held.append(subprocess.Popen(command, stdin=subprocess.PIPE, **APART))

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
    except PermissionError:
        if not WINDOWS:  # where it means that the file is being deleted
            raise
    return False


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to one an invalid argument."""
    return isinstance(error, BrokenPipeError) or (WINDOWS and error.errno == errno.EINVAL and not error.filename)


def remove_unless_open(path: os.PathLike[str] | str) -> None:
    """For a file that may stay if another process has it open, since Windows then refuses to delete it."""
    with contextlib.suppress(FileNotFoundError, *([PermissionError] if WINDOWS else [])):
        os.unlink(path)  # noqa: PTH108


def relative_path(path: os.PathLike[str] | str, start: os.PathLike[str] | str = ".") -> str:
    """With forward slashes. A path on another drive stays absolute."""
    with contextlib.suppress(ValueError):
        path = os.path.relpath(path, start)
    return with_slashes(path)


def with_slashes(path: os.PathLike[str] | str) -> str:
    """A path of this system as it is stored and shown. Windows takes it in this form too."""
    return os.fspath(path).replace(os.sep, "/")


def is_on_a_drive(path: str) -> bool:
    """Whether this is an absolute path of Windows, on whichever system it is asked."""
    return bool(_ON_A_DRIVE.match(path))


@functools.cache
def windows_folder_mover(folder: str, in_json: bool = False, separator: str = "/") -> Callable[[str, str], str]:
    """Gives a function of a text and a new folder, which moves each path inside `folder` there.

    The folder is found in any letter case and with any separator, escaped or not.
    """
    import json

    first, *names = (re.escape(json.dumps(each)[1:-1] if in_json else each) for each in re.split(r"[\\/]+", folder))
    slash = r"/|\\\\\\\\|\\\\" if in_json else r"/|\\\\|\\"
    start = rf"(?:(?<!\w)|(?<=\\[nrt])){first}({slash})" if first else rf"({slash})\1"
    letter = r"[\w .()+,@~-](?!:[\\/])" + (r"|\\u[0-9a-f]{4}" if in_json else "")  # but not the next path's drive
    name = rf"(?:{letter})*(?<! )"
    whole = start + "(?:\\1|/)".join(filter(None, names))
    pattern = re.compile(rf"{whole}(?![\w-]|\.\w)((?:(?:\1|/){name})*)", re.IGNORECASE)
    return lambda text, new: pattern.sub(lambda found: new + found[2].replace(found[1], separator), text)


def move_folder(text: str, folder: str, new: str, separator: str = "/") -> str:
    """The text with each mention of a folder replaced. What follows it reads the same on every system."""
    return windows_folder_mover(folder, separator=separator)(text, new) if WINDOWS else text.replace(folder, new)
