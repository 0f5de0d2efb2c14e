"""Handing the terminal to $EDITOR or to pdb, and taking it back."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from textual.app import App, SuspendNotSupported

from .. import system
from ..debugger.session import Session
from ..runs.errors import DebuggerError

T = TypeVar("T")

# How editors are told a line. The rest take +LINE, as vi does.
_GOTO: dict[str, tuple[str, ...]] = dict.fromkeys(["code", "codium", "cursor"], ("--goto", "{file}:{line}"))
_GOTO |= dict.fromkeys(["hx", "subl", "zed"], ("{file}:{line}",))
_GOTO |= {"notepad": ("{file}",), "notepad++": ("-n{line}", "{file}")}


def open_in_editor(app: App[None], path: Path, line: int = 1) -> int:
    """Returns the editor's exit code."""
    try:
        words = system.split_command(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "") or [
            system.DEFAULT_EDITOR
        ]
        editor = [os.path.expanduser(os.path.expandvars(word)) for word in words]  # noqa: PTH111
        place = _GOTO.get(Path(editor[0]).stem.lower(), ("+{line}", "{file}"))
        command = [*editor, *(part.format(file=path.absolute(), line=line) for part in place)]
        return _away_from_screen(app, lambda: subprocess.run(system.runnable(command), check=False).returncode)
    except (OSError, ValueError) as error:
        raise DebuggerError(f"can't start your editor ({error}). Set $EDITOR.") from None


def edit_text(app: App[None], text: str) -> str:
    with tempfile.TemporaryDirectory(prefix="crewtui-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "edit.json" if text.lstrip()[:1] in ("{", "[") else "edit.md")
        path.write_bytes(text.encode(errors="replace"))
        if code := open_in_editor(app, path):  # as with vim's :cq
            raise DebuggerError(f"Your editor exited with code {code}, so what you did there is discarded.")
        edited = path.read_bytes().decode("utf-8-sig", "replace") if path.exists() else text
    if "\r" not in text:  # an editor on Windows may save it with its own line ends
        edited = edited.replace("\r\n", "\n")
    return edited if text.endswith("\n") else edited.removesuffix("\n")  # editors add one


def lend_to_pdb(app: App[None], session: Session) -> None:
    tty = None if app.is_headless else system.terminal_name()

    def lend() -> None:
        if tty:
            print("breakpoint() in the crew's code. `c` goes back to crewtui.", flush=True)
        session.lend_terminal(tty)

    _away_from_screen(app, lend)


def _away_from_screen(app: App[None], work: Callable[[], T]) -> T:
    """Textual doesn't restore the screen after an exception, so none may pass through `suspend`."""
    if app.is_headless:
        return work()
    outcome: Future[T] = Future()
    try:
        with system.leaving_interrupts(), app.suspend():
            try:
                outcome.set_result(work())
            except (OSError, ValueError) as error:
                outcome.set_exception(error)
    except SuspendNotSupported as error:
        raise DebuggerError(str(error)) from None
    return outcome.result()
