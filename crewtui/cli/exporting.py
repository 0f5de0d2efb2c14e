"""`export`: a run as a recording, as one page, or as a trace."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..analysis import words
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..runs.run import Run
from ..wire.protocol import Json
from .output import FAILED, FINISHED, complain, print_json, remark


def export_command(arguments: Namespace) -> int:
    path = Path(arguments.output) if arguments.output else None
    if path is None and arguments.otlp is None:
        raise DebuggerError("say where the run should go: -o FILE, or --otlp [URL].")
    if path and path.suffix.lower() not in (".crewrun", ".html"):
        raise DebuggerError(f"{path} must end in .crewrun (a recording) or .html (one page).")
    workspace = Workspace()
    run = workspace.read_whole(workspace.find_run(arguments.run))
    hosts = workspace.hosts_of(run)
    report: Json = {"run_id": str(run.id), "file": path and str(path), "hosts": hosts}
    told = []
    if path:
        _write(workspace, run, path, hosts)
        told.append(f"Wrote run {run.id} to {path}.")
    if arguments.otlp is not None:
        if (sent := _send(workspace, run, arguments.otlp)) is None:
            return FAILED
        report |= sent
        spans = words.count(sent["spans"], "span")
        told.append(f"Sent run {run.id} to {sent['endpoint']}, as {spans} of trace {sent['trace_id']}.")
    if arguments.json:
        print_json(report)
    else:
        remark(" ".join(told), f" It holds replies from: {', '.join(hosts)}" if hosts else "")
    return FINISHED


def _write(workspace: Workspace, run: Run, path: Path, hosts: list[str]) -> None:
    if path.suffix.lower() == ".html":
        from ..analysis.html_page import render_page

        workspace.export(run, path, render_page(run, workspace.hider(run), hosts))
    else:
        workspace.export(run, path)


def _send(workspace: Workspace, run: Run, url: str) -> Json | None:
    from ..analysis.otel_trace import RunTrace
    from .otlp import NotSent, endpoint_for, send

    if run.status == "running":  # a trace store would keep the unfinished spans, and drop the finished ones later
        raise DebuggerError(f"run {run.id} is still running. Export it once it has ended.")
    endpoint, hide = endpoint_for(url), workspace.hider(run)
    trace = RunTrace(run, hide)
    try:
        return {"endpoint": hide(endpoint), "trace_id": trace.id, "spans": send(trace.spans(), endpoint)}
    except NotSent as error:
        complain(hide(f"run {run.id} was not sent to {endpoint}: {error}"))
        return None
