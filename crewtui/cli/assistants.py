"""`mcp`."""

from __future__ import annotations

import os
import signal
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from ..mcp.allowance import Allowance
from ..mcp.server import DebuggerServer
from ..runs.errors import DebuggerError
from .output import FINISHED, remark


def mcp_command(arguments: Namespace) -> int:
    try:
        os.chdir(arguments.folder)
    except OSError as error:
        raise DebuggerError(f"{arguments.folder}: {error.strerror}.") from None
    if sys.stdin.isatty():
        remark("This is a server for a coding assistant to start. To register it with one:")
        remark("  claude mcp add crewtui -- crewtui mcp\n  codex mcp add crewtui -- crewtui mcp")
        remark('Others take {"mcpServers": {"crewtui": {"command": "crewtui", "args": ["mcp"]}}}. Ctrl+C ends it.')
    # An exception would wait for the thread that reads stdin. The program ends with us, and its run can be resumed.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = DebuggerServer(Allowance(arguments.max_cost, arguments.max_tokens, arguments.allow_writes))
    # The protocol gets a copy of stdout to itself, and whatever else is printed goes to stderr.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as protocol, redirect_stdout(protocol):
        os.dup2(2, 1)
        server.run()
    return FINISHED
