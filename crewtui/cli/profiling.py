"""`profile`."""

from __future__ import annotations

import shutil
from argparse import Namespace

from ..analysis.profile import profile_lines, profile_of, profile_report
from ..debugger.workspace import Workspace
from .output import FINISHED, print_json, say_lines

_WIDEST = 130


def profile_command(arguments: Namespace) -> int:
    profile = profile_of(Workspace().find_run(arguments.run))
    if arguments.json:
        print_json(profile_report(profile))
    else:
        say_lines(profile_lines(profile, min(shutil.get_terminal_size((120, 0)).columns, _WIDEST)))
    return FINISHED
