"""Taking in a recorder's files: those of this release, those that grow, and those that are damaged or hostile."""

import codecs
import json
import os
import random

import pytest

from crewtui.debugger.workspace import Workspace

from ..support.project import ROOT
from ..support.systems import WINDOWS
from .support import runs

FIXTURE = ROOT / "tests" / "formats" / "3" / "recorded"
WHOLE = (FIXTURE / "job.crewlog").read_bytes()
LINES = WHOLE.splitlines(keepends=True)
ODD_VALUES = [None, True, -1, 2**70, 1e308, "", "../..", "\ud800\x1b[2J", [], {}, [[]], {"raw": 1}, "tool", 1]


def put(project, name, data):
    path = project.folder / ".crewtui" / "recorded" / f"{name}.crewlog"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def with_head(**changes):
    return json.dumps(json.loads(LINES[0]) | changes).encode() + b"\n" + b"".join(LINES[1:])


def test_a_file_of_format_3_opens_whole_and_serves_its_calls(project):
    for name in ("jobs.py", "replies.yaml"):
        project.write(name, (FIXTURE / name).read_text("utf-8"))
    put(project, "a", WHOLE)
    listed = runs(project)
    assert [(run["label"], run["inputs"], run["status"]) for run in listed] == [("handle", {"order": 17}, "finished")]
    replay = project.json("replay", "--offline")
    assert (replay["raw"], replay["model_calls"]) == ("Order 17 is refunded.", {"live": 0, "reused": 2})
    assert not (project.folder / "refunds.log").exists()
    assert runs(project) == listed


def test_a_file_is_read_only_when_it_is_used_and_again_when_it_has_grown(project):
    put(project, "a", b"".join(LINES[:5]) + LINES[5][:20])
    put(project, "b", codecs.BOM_UTF8 + WHOLE.replace(b"\n", b"\r\n") + b"\r\n")
    workspace = Workspace()
    assert [run.status for run in workspace.runs()] == ["finished", "interrupted"]
    assert workspace.journal.span_rows(2) == []
    assert "was killed" in workspace.find_run(1).error["message"]
    put(project, "a", WHOLE)
    grown, saved_on_windows = workspace.find_run(1), workspace.find_run(2)
    assert grown.status == "finished"
    assert [span.detail.key for span in grown.spans] == [span.detail.key for span in saved_on_windows.spans]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"\x00\xff" * 99, "is not a recorded run"),
        (with_head(crewlog=4), "has format 4. Upgrade crewtui"),
        (with_head(within="../other"), ":1: damaged: it names code outside the project"),
        (with_head(path="C:\\evil.py"), "it names code outside the project"),
        (with_head(created="today"), "created must be"),
        (with_head(inputs={"deep": json.loads("[" * 200 + "]" * 200)}), "is not a recorded run"),
    ],
    ids=["binary", "newer", "folder", "path", "type", "deep"],
)
def test_a_file_that_cannot_be_listed_is_named_and_holds_up_no_other(project, data, said):
    put(project, name := f"bad-{len(data)}", data)
    put(project, "good", WHOLE)
    listing = project.cli("runs", "--json")
    assert len(listing.json) == 1
    assert name in listing.err
    assert said in listing.err


def test_damage_further_on_keeps_what_came_before_and_a_file_cannot_name_a_librarys_function(project):
    put(project, "a", b"".join([*LINES[:6], b"{oops\n", *LINES[6:]]))
    put(project, "b", with_head(kind="function", path="this:d"))
    run = Workspace().find_run(1)
    assert "a.crewlog:7: damaged: not JSON" in run.error["message"]
    assert run.spans[0].kind == "crew"
    assert "not in this project" in project.cli("replay", 2, code=2).err
    put(project, "c", b"".join([LINES[0].replace(b'"jobs.py"', b'"\\ud800"'), *LINES[1:]]))
    refusal = project.cli("case", 3, code=2).err
    assert ("Add it by hand" if WINDOWS else "not code of this project") in refusal  # Windows allows such a name


def mutated(chance):
    records = [json.loads(line) for line in LINES]
    for _ in range(chance.randint(1, 3)):
        holder = records
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], (dict, list)) and holder[key] and chance.random() < 0.75):
                break
            holder = holder[key]
        if chance.random() < 0.3:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(chance.choice([*ODD_VALUES, chance.choice(records)])))
    data = bytearray("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records).encode())
    if chance.random() < 0.2:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def test_no_damage_gives_a_traceback(project):
    chance = random.Random(20)
    for number in range(40 * int(os.environ.get("CREWTUI_STRESS_SEEDS", "3"))):
        put(project, f"{number:05}", mutated(chance))
    listed = runs(project)
    assert len(listed) > 60
    for run in listed:
        project.cli("show", run["run_id"], "--json")
    for run in listed[::4]:
        project.cli("show", run["run_id"])
        project.cli("export", run["run_id"], "-o", "x.crewrun")
    assert len(runs(project)) == len(listed)
    project.cli("runs")
