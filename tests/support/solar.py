"""The sample Flow, sample_crews/solar_quote. It is recorded once for all tests, so most need no CrewAI process.

Its prompts and its times are the same on every machine, so snapshots hold anywhere.
"""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from crewtui.debugger.session import Changes, Pace, Session
from crewtui.launch.targets import find_target
from crewtui.runs.plan import Policy
from crewtui.runs.span_text import request_text
from crewtui.store.run_lookup import project_journal

from .project import Project


def copy_solar(project, monkeypatch):
    """CrewAI names an MCP tool after its server's command, so that is made the same on every machine."""
    project.copy_sample("solar_quote")
    project.write("replies.yaml", re.sub(r"seconds: [\d.]+", "seconds: 0", project.read("replies.yaml")))
    project.replace("src/solar_quote/crews/survey/crew.py", "sys.executable", '"python"')
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def record(folder):
    """Run the program in the working directory. Time goes by the prompts, so it is the same on every machine."""
    runs = set()

    def clock():
        spans = [span for run in runs for span in run.spans if span.started is not None]
        calls = sum({"model": 0.5, "tool": 0.4, "crew": 0.3}.get(span.kind, 0) for span in spans)
        return calls + sum(1.5 + len(request_text(span)) / 30_000 for span in spans if span.kind == "model")

    journal = project_journal()
    with Session(journal, find_target(str(folder)), Policy(), clock) as session:
        session.subscribe(lambda state: state.run and runs.add(state.run))
        session.start(Changes(), Pace()).wait(170)
        assert session.status == "finished", (session.refusal, session.run and session.run.error, session.log)
    journal.close()


@pytest.fixture(scope="session")
def solar_recording(tmp_path_factory):
    """The folder of the sample, with its run as number 1. Don't change it: use `solar`."""
    if not importlib.util.find_spec("crewai"):
        pytest.skip("CrewAI is not installed")
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    folder = shared / "solar_quote"
    with FileLock(shared / "solar.lock"), pytest.MonkeyPatch.context() as monkeypatch:
        if not (shared / "solar.done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            monkeypatch.chdir(folder)
            monkeypatch.setenv("XDG_CONFIG_HOME", str(shared / "solar_config"))
            monkeypatch.setenv("XDG_DATA_HOME", str(shared / "solar_data"))
            copy_solar(Project(folder), monkeypatch)
            record(folder)
            (shared / "solar.done").touch()
    return folder


@pytest.fixture
def solar(project, solar_recording, monkeypatch):
    """A private copy of the sample and its journal. `opened(run=1)` shows the run, and a replay runs this copy."""
    shutil.copytree(solar_recording, project.folder, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return project
