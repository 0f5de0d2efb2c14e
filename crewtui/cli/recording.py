"""`crewtui record`."""

from __future__ import annotations

import argparse
import contextlib
import math

from ..analysis.words import count
from ..debugger.services import Report, record_command
from ..runs.errors import DebuggerError
from ..system import exit_as
from .output import remark

_SMALLEST_CAP = 0.05  # megabytes


def record(arguments: argparse.Namespace) -> int:
    if not (command := arguments.program + arguments.argv):
        raise DebuggerError("name the command to record, as in: crewtui record -- uvicorn app:app")
    if not _SMALLEST_CAP <= arguments.max_disk < math.inf:
        raise DebuggerError(f"--max-disk must be a number of megabytes, from {_SMALLEST_CAP}.")
    report = record_command(command, int(arguments.max_disk * 2**20))
    with contextlib.suppress(OSError):  # the terminal may be gone
        for line in _lines(report, arguments.max_disk):
            remark(("crewtui: ", "dim"), line)
    exit_as(report.code)


def _lines(report: Report, megabytes: float) -> list[str]:
    recorded, dropped = report.counts["recorded"], report.counts["dropped"]
    lines = [f"recorded {count(recorded, 'run')}. `crewtui runs` lists {'it' if recorded == 1 else 'them'}."]
    if not recorded and report.lost:
        lines = ["nothing was recorded."]
    elif not recorded and report.counts["watching"]:
        lines = ["nothing was recorded, since no crew was kicked off."]
    elif not recorded:
        lines = [
            "nothing was recorded, since no Python process of the command imported CrewAI or crewtui's engine.",
            "If one did, it ignores PYTHONPATH, as with `python -I` or a container. Call `crewtui.record()` in it.",
        ]
    lines += [f"lost all or part of {count(runs, 'run')}: {reason}." for reason, runs in report.lost.most_common()]
    if dropped:
        lines.append(f"dropped {count(dropped, 'older run')} to stay under {megabytes:g} MB. --max-disk sets that.")
    return lines
