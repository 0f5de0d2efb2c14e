"""Journals and recordings of every released format open whole, and still serve their calls."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from crewtui.runs.run import FORMAT

from .crewai.support import add_program, needs_crewai, obedient
from .support.project import ROOT
from .support.systems import posix_only

FIXTURES = Path(__file__).with_name("formats")
RELEASES = {1: "a3eed0c", 2: "e77f41e", 3: "aa8f399"}  # by format
EDIT_AND_RUN = """
from crewtui import Session

with Session.open("shop.py", breakpoints=["model if task == 'report'"]) as session:
    first, *rest = session.resume().wait().stop.span.request["messages"]
    session.edit_request(messages=[first | {"content": first["content"] + " Be terse."}, *rest])
    assert session.resume().wait().status == "finished"
"""


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_fixture_opens_whole_and_replays(project, version):
    """Each folder in formats/ was written by the release that brought its format in. It is never made again."""
    shutil.copytree(FIXTURES / str(version), project.folder, dirs_exist_ok=True)
    (project.folder / ".crewtui").mkdir()
    with closing(apsw.Connection(str(project.folder / ".crewtui/journal.db"))) as database:
        database.execute(project.read("journal.sql")).fetchall()
    expected = json.loads(project.read("shown.json"))
    for run in ("2", "run.crewrun"):
        shown = project.json("show", run)
        assert [{key: span[key] for key in expected[0]} for span in shown["spans"]] == expected
        assert project.json("replay", run, "--offline")["raw"] == "All is joined."
    assert project.json("replay", "--offline")["model_calls"]["live"] == 0


@needs_crewai[0]
@needs_crewai[1]
@posix_only("the release that wrote format 1 does not run on Windows")
@pytest.mark.parametrize("version", RELEASES)
def test_a_crewai_run_of_an_earlier_format_replays_with_no_request(project, server, tmp_path, version):
    """It is recorded here by the released code, since a fixture would hold CrewAI's prompts."""
    archive = subprocess.run(["git", "archive", RELEASES[version], "crewtui"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASES[version]}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "released", filter="data")

    def released(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "released")}
        return subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True).stdout

    server.answer = obedient
    add_program(project, "shop.py")
    released("-c", EDIT_AND_RUN)
    released("-m", "crewtui", "export", "-o", "old.crewrun")
    before = json.loads(released("-m", "crewtui", "show", "--json"))
    assert json.loads(project.read("old.crewrun"))["crewrun"] == version
    logged = project.read("calls.log")
    assert (len(server.take()), len(logged.splitlines())) == (5, 2)

    assert project.json("show")["spans"] == before["spans"]
    for arguments in (["old.crewrun"], ["last", "--offline"]):
        assert project.json("replay", *arguments)["token_usage"] == before["token_usage"]
        assert (server.take(), project.read("calls.log")) == ([], logged)
