"""`show --brief`, `show --span`, `diff --stat`, `--quiet`, and a run's progress."""

import subprocess
import sys

from crewtui.cli import progress

from .support.crews import LOOKUP, call, write_crew
from .support.project import ROOT, task

LONG = "A long answer, word by word. " * 200


def chatty(project, seconds=0):
    rules = [
        {"when": "the one step", "unless": "entry for", "tool_calls": [call("lookup", term="tea")]},
        {"when": "the one step", "text": f"{LONG}The end."},
    ]
    write_crew(project, [task("one", "w"), task("two", "w")], rules, [LOOKUP])
    noise = f"print('noise\\n' * 300, end='no line end'); import time; time.sleep({seconds})"
    project.replace("tools.py", "    return decorate", f"    {noise}\n    return decorate")


def test_brief_span_and_stat(project):
    chatty(project)
    quiet = project.cli("run", "--quiet")
    assert "noise" not in quiet.err and quiet.err.startswith("✓ one") and "noise" not in quiet.out

    brief, whole = project.json("show", "--brief"), project.json("show")
    assert brief.keys() == whole.keys() and len(brief["tasks_output"][0]["raw"]) == 200
    assert [span["id"] for span in brief["spans"]] == [span["id"] for span in whole["spans"]]
    assert not any({"request", "result"} & span.keys() for span in brief["spans"])
    assert len(project.cli("show", "--brief").out) < 1000

    assert project.json("show", "--span", 7) == whole["spans"][6] | {"findings": []}
    prompt = project.cli("show", "--span", 7).out
    assert f"{LONG}The end." in prompt and "=== 1 system ===" in prompt
    assert "no span 0. It has 7 spans" in project.cli("show", "--span", 0, code=2).err

    project.cli("replay", "-q", "--set", f"one={LONG}The very last words.")
    stat = project.cli("diff", 1, 2, "--stat", code=1).out.splitlines()
    assert len(stat) == 2 and "output +3 -1 words" in stat[0] and "same output" in stat[1]
    assert project.json("diff", 1, 2, "--stat", code=1)["tasks"][0]["words_added"] == 3

    write_crew(project, [task("two", "w")], [])
    assert "a task that the crew no longer has" in project.cli("replay", "-q").err  # our own notices stay


def test_progress_stands_out_and_names_a_slow_call(project, monkeypatch):
    monkeypatch.setattr(progress, "_SLOW_CALL", 0)
    chatty(project, seconds=1.5)
    lines = project.cli("run").err.splitlines()
    assert "no line end" in lines and any(line.startswith("crewtui: ✓ one") for line in lines)
    assert any(line.startswith("crewtui: waiting for tool lookup in one") for line in lines)
    assert "The program printed 300 lines. --quiet leaves them out." in lines


def test_only_their_own_commands_import_the_mcp_and_opentelemetry_libraries():
    own = {"assistants", "otlp"}
    commands = [f"crewtui.cli.{file.stem}" for file in (ROOT / "crewtui/cli").glob("[a-z]*.py") if file.stem not in own]
    others = "crewtui.tui.app, crewtui.testing, crewtui.analysis.html_page, crewtui.debugger.recordings"
    program = f"import sys, {', '.join(commands)}, {others}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "crewtui.cli.exporting" in loaded and not {"mcp", "opentelemetry", "google.protobuf"} & set(loaded)
