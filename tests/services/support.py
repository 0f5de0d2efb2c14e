"""Serving a program under `crewtui record`, and writing notebooks."""

import contextlib
import json
import signal
import socket
import textwrap
import urllib.request
from pathlib import Path

from ..support.project import eventually

PROGRAMS = Path(__file__).parent / "programs"


def add_programs(project, *names):
    for name in names:
        project.write(name, (PROGRAMS / name).read_text("utf-8"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(port, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=240) as response:
        return response.read().decode()


@contextlib.contextmanager
def serving(project, port, *command):
    with (project.folder.parent / "server.log").open("w+", encoding="utf-8") as log:
        process = project.spawn("record", "--", *command, stdout=log, stderr=log)

        def is_listening():
            assert process.poll() is None, Path(log.name).read_text("utf-8")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(is_listening, 240)
            yield
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(120)


def record_in(python, project, *arguments):
    process = project.spawn("record", "--", python, *arguments)
    _, err = process.communicate(timeout=240)
    assert process.returncode == 0, err


def write_notebook(project, name, *texts):
    """A text that starts with `md:` is a Markdown cell."""
    cells = [
        {
            "cell_type": "markdown" if text.startswith("md:") else "code",
            "metadata": {},
            "source": textwrap.dedent(text).strip("\n").splitlines(keepends=True),
        }
        for text in texts
    ]
    return project.write(name, json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}))
