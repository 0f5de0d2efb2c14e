"""Whatever ends a run, nothing is left running and nothing paid for is lost."""

import json
import random
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewtui import Session
from crewtui.store.run_lookup import project_journal

from .support.crews import TOOLS, busy_crew, call, delegate, write_crew
from .support.project import agent, code, eventually, is_alive, task
from .support.server import Reply
from .support.systems import WINDOWS, posix_only

# Runs the crew, and sends SIGKILL just before or after the Nth boundary: a verdict goes out, or an exit is stored.
KILLER = """
import functools, os, sys
from crewtui.cli.main import main
from crewtui.debugger.controller import Controller

remaining, victims, early = int(sys.argv[1]), sys.argv[2], sys.argv[3] == "early"

def counted(controller, cross, *arguments):
    global remaining
    remaining -= 1
    if remaining or not early:
        cross(controller, *arguments)
    if not remaining:
        child = controller._send.__self__.pid
        print(child, flush=True)
        for victim in victims.split("+"):
            os.kill(child if victim == "child" else os.getpid(), 9)

Controller._reply = functools.partialmethod(counted, Controller._reply)
Controller._exit = functools.partialmethod(counted, Controller._exit)
main(["run"])
"""
BOUNDARIES = 34  # of busy_crew: 17 spans


@pytest.mark.parametrize("boundary", range(1, BOUNDARIES + 1))
def test_a_kill_at_any_boundary_resumes_to_the_same_result(project, boundary):
    busy_crew(project)
    chance = random.Random(boundary)
    how = [chance.choice(["child", "debugger", "child+debugger"]), chance.choice(["early", "late"])]
    killed = subprocess.run([sys.executable, "-c", KILLER, str(boundary), *how], capture_output=True, text=True)
    child = int(killed.stdout.split()[0])
    eventually(lambda: not is_alive(child))

    runs = project.json("runs")
    before = project.json("show")["spans"] if runs else []
    finished = Counter(span["kind"] for span in before if span["result"] is not None)
    sent_before = [line for line in project.take() if line.startswith("send")]
    outcome = project.cli("replay" if runs else "run", "--json", code=None)
    if outcome.code == 3:
        assert "tool send" in outcome.err and "never finished" in outcome.err
        outcome = project.cli("replay", "--json", "--tools", "rerun")
        sent_before = sent_before[: sum(span["name"] == "send" and span["result"] is not None for span in before)]
    result, calls = outcome.json, project.take()
    assert (result["raw"], result["token_usage"]["successful_requests"]) == ("All is joined.", 8)
    assert result["model_calls"]["reused"] >= finished["model"] and len(calls) == 4 - finished["tool"]
    assert sorted(sent_before + [line for line in calls if line.startswith("send")]) == ["send first", "send second"]


def test_a_kill_mid_delegation_repeats_no_request_at_the_server(project, server):
    arrived, release = threading.Event(), threading.Event()

    def answer(request):
        if request.model == "poet" and request.tool_results and not release.is_set():
            arrived.set()
            release.wait(60)
        first = delegate("Poet") if request.model == "boss" else call("send", text="hi")
        return "Done." if request.tool_results else Reply(calls=[tuple(first.values())])

    server.answer = answer
    project.write("tools.py", TOOLS)
    agents = {"poet": agent("Poet", "openai/poet", tools=[code("tools.send")])}
    project.write(
        "crew.yaml", {"process": "hierarchical", "manager_llm": "openai/boss", "agents": agents, "tasks": [task("a")]}
    )
    process = project.spawn("run")
    assert arrived.wait(60)
    process.kill()
    process.communicate()
    release.set()
    assert server.take() == ["boss", "poet", "poet"] and project.json("runs")[0]["status"] == "interrupted"
    project.cli("replay")
    assert server.take() == ["poet", "boss"] and project.take() == ["send hi"]


MISBEHAVIOUR = {
    "hangs": "while True: pass",
    "floods": "while True: print('x' * 1000)",
    "spawns": "sleeper = subprocess.Popen([sys.executable, '-Sc', 'import time; time.sleep(600)'])\n"
    " print(sleeper.pid, file=open('pids', 'a'), flush=True); time.sleep(600)",
    "exits": "sys.exit(3)",
    "vanishes": "os._exit(0)",
    "segfaults": "import faulthandler; faulthandler._read_null()" if WINDOWS else "ctypes.string_at(0)",
}


def misbehaving(project, how):
    write_crew(
        project,
        [task("a", "w")],
        [{"unless": "wild", "tool_calls": [call("wild")]}],
        [code("bad.wild", effect="reads")],
    )
    announce = "print(os.getpid(), file=open('pids', 'a'), flush=True)"
    project.write("bad.py", f"import ctypes, os, subprocess, sys, time\ndef wild():\n {announce}\n {MISBEHAVIOUR[how]}")


def pids(project, count=1):
    path = project.folder / "pids"
    eventually(lambda: path.exists() and len(path.read_text().split()) == count)
    return [*map(int, path.read_text().split())]


def assert_resumable(project, processes):
    eventually(lambda: not any(map(is_alive, processes)))
    project.write("bad.py", "def wild(): return 'tame'")
    assert project.json("replay")["model_calls"] == {"live": 1, "reused": 1}


@pytest.mark.parametrize("how", MISBEHAVIOUR)
def test_a_misbehaving_tool_can_be_stopped(project, how):
    misbehaving(project, how)
    with Session.open() as session:
        session.resume()
        processes = pids(project, 1 + (how == "spawns"))
        if how in ("exits", "vanishes", "segfaults"):
            crash = "0xC0000005" if WINDOWS else "SIGSEGV"
            cause = {"exits": "exit(3)", "vanishes": "exited with code 0", "segfaults": crash}[how]
            assert cause in session.wait(30).run.error["message"]
    assert len(session.log) <= 200_000
    assert_resumable(project, processes)


@posix_only("Windows has console events instead, which test_other_system.py sends")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_run_with_130(project, name):
    misbehaving(project, "spawns")
    process = project.spawn("run", "--json", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    processes = pids(project, 2)
    process.send_signal(getattr(signal, name))
    assert json.loads(process.communicate()[0])["status"] == "stopped" and process.returncode == 130
    assert_resumable(project, processes)


def test_a_result_past_the_limit_is_a_tool_error(project):
    misbehaving(project, "exits")
    project.write("bad.py", "def wild(): return 'x' * 70_000_000")
    project.cli("run")
    assert "limit of 64 MB" in project.json("show")["findings"][0]["message"]


ENTER = {
    "type": "enter",
    "id": 1,
    "parent": None,
    "kind": "tool",
    "name": "t",
    "request": {"arguments": {}},
    "info": {},
}
EXIT = {"type": "exit", "id": 1, "result": "x", "error": None}
JUNK = st.none() | st.integers(-1, 3) | st.text(max_size=3) | st.sampled_from([[], {}, "model", "done", "note", "crew"])
LINES = st.builds(
    lambda message, key, value: json.dumps(message | {key: value}),
    st.sampled_from([ENTER, EXIT]),
    st.sampled_from([*ENTER, *EXIT, "unused"]),
    JUNK,
)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(LINES | st.text(max_size=5), max_size=3))
def test_any_message_from_a_child_ends_in_a_clear_error(project, lines):
    project.write("lines", "\n".join([json.dumps(ENTER), *lines, ""]))
    fake = project.write("python.cmd", "@type lines") if WINDOWS else project.write("python", "#!/bin/sh\ncat lines")
    fake.chmod(0o755)
    project.write("crew.yaml", "")
    outcome = project.cli("run", "--python", fake, code=None)
    assert outcome.code in (1, 2) and "the crew's process" in outcome.err
    assert all(run.status != "running" for run in project_journal().runs())
