"""Running a command with a recorder in each of its Python processes."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..launch.recorded_pythons import remember
from ..runs.errors import DebuggerError
from ..system import run_in_foreground, start_without_signals
from ..wire.home import state_folder
from ..wire.providers import price_list
from ..wire.run_files import FOLDER, SETTINGS_VARIABLE, Settings, sweep
from ..wire.watching import Screen

_SITE = Path(__file__).parents[1] / "recorder" / "site"
_MOST_REASONS = 20


@dataclass
class Report:
    folder: Path
    code: int = 0  # the command's
    counts: Counter[str] = field(default_factory=Counter)  # processes `watching`, and runs `recorded` and `dropped`
    lost: Counter[str] = field(default_factory=Counter)  # runs, by the reason


def record_command(command: Sequence[str], cap: int) -> Report:
    report = Report(state_folder() / FOLDER)
    with _listening(report) as report_to:
        try:
            report.code = run_in_foreground(command, env=environment_for_recording(cap, report_to))
        except OSError as error:
            raise DebuggerError(f"can't start {command[0]}: {error.strerror}.") from None
    with contextlib.suppress(OSError):
        report.counts["dropped"] += sweep(report.folder, cap).dropped
    return report


def environment_for_recording(
    cap: int, report_to: tuple[int, str] | None, variables: Mapping[str, str] = os.environ, screen: Screen | None = None
) -> dict[str, str]:
    """With `screen`, runs go there, and not to files."""
    settings: Settings = {
        "project": str(Path.cwd()),
        "folder": str(state_folder()),
        "cap": cap,
        "price_list": price_list(),
        "report_to": report_to,
    }
    search_path = os.pathsep.join(filter(None, [str(_SITE), variables.get("PYTHONPATH")]))
    told = {**settings, "screen": screen} if screen else settings
    return {**variables, "PYTHONPATH": search_path, SETTINGS_VARIABLE: json.dumps(told)}


@contextlib.contextmanager
def _listening(report: Report) -> Iterator[tuple[int, str] | None]:
    """Recorders report by datagram, which needs no disk and never makes them wait."""
    word = os.urandom(8).hex()

    def listen() -> None:
        while (data := connection.recv(4096)) != word.encode():
            with contextlib.suppress(ValueError, TypeError):
                said, event, detail, count = json.loads(data)
                if said == word and event != "lost":
                    report.counts[event] += count
                    if event == "watching":
                        remember(detail)
                elif said == word:
                    is_listed = detail in report.lost or len(report.lost) < _MOST_REASONS
                    report.lost[detail if is_listed else "other reasons"] += count

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as connection:
        connection.bind(("127.0.0.1", 0))
        listener = threading.Thread(target=listen, daemon=True)
        start_without_signals(listener)
        try:
            yield connection.getsockname()[1], word
        finally:
            connection.sendto(word.encode(), connection.getsockname())
            listener.join(timeout=2)
