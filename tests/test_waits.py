"""Moments at which one part could wait for ever on another."""

import threading
from contextlib import closing

import pytest

from crewtui.debugger.batch import Batch, Job
from crewtui.debugger.session import Changes, Pace
from crewtui.debugger.workspace import Workspace
from crewtui.runs.errors import JournalError
from crewtui.runs.plan import Plan, Policy

from .support.project import eventually, is_alive
from .support.systems import needs_fork


def session_on(project, program, **policy):
    project.write("main.py", program)
    workspace = Workspace()
    return closing(workspace.session(workspace.find_target("main.py"), Policy(**policy)))


@needs_fork
def test_a_forked_run_that_is_paused_before_its_crew_can_be_replaced(project):
    with session_on(project, "import crewtui\ninput('Which city?')", keeps_warm=True) as session:
        first = session.start(Changes(), Pace()).wait(30).run
        assert session.start(Changes(), Pace()).wait(30).question and session.run is not first


# A custom LLM's call has steps inside it. Here the first call takes one while the second waits for its turn.
CALLS_WITH_STEPS = """
import time
from crewtui.capture import spans

def call(text, work=lambda: None):
    request = {"model": "own", "messages": [{"role": "user", "content": text}], "tools": [], "params": {}}
    reply = {"message": {"role": "assistant", "content": "Yes."}, "usage": {"prompt_tokens": 5, "completion_tokens": 5}}
    spans.OpenSpan("model", "own", request).run(lambda _: work() or reply)

def first():
    with spans.setting(spans.current, None):
        others.extend(spans.in_thread(lambda text=text: call(text)) for text in ("second", "third"))
    while len(spans.link.waiting()) < 2:
        time.sleep(0.01)
    spans.OpenSpan("callback", "step", {"output": ""}).run(lambda _: None)

others = []
call("first", first)
[each.result() for each in others]
"""


def test_a_call_does_not_wait_for_the_price_of_one_that_is_held_up_behind_it(project):
    project.write("main.py", CALLS_WITH_STEPS)
    workspace = Workspace()
    with Batch(workspace.journal, Policy(max_tokens=1000)) as batch:
        (watchdog := threading.Timer(30, batch.cancel)).start()
        [job] = batch.run([Job(Plan(workspace.find_target("main.py"), batch="calls"))])
        watchdog.cancel()
    assert job.run and job.run.status == "finished", job.problem


def test_a_child_is_not_left_waiting_when_its_run_cannot_be_set_up(project, monkeypatch):
    children = []

    def fail(journal, child, *_):
        children.append(child)
        raise JournalError("the journal is damaged")

    monkeypatch.setattr("crewtui.debugger.execution.RunSecrets", fail)
    with session_on(project, "import crewtui") as session, pytest.raises(JournalError):
        session.start(Changes(), Pace())
    assert not is_alive(children[0].pid)


TWO_BREAKPOINTS = """
import time
from crewtui.capture import spans

threads = [spans.in_thread(lambda: breakpoint()) for _ in range(2)]
while len(spans.link.waiting()) < 2:
    time.sleep(0.01)
input("Have both asked?")
[each.result() for each in threads]
"""


def test_two_threads_that_reach_a_breakpoint_together_both_go_on(project):
    with session_on(project, TWO_BREAKPOINTS) as session:
        session.start(Changes(), Pace())
        eventually(lambda: session.question)
        assert session.answer("yes").wait(30).status == "finished"


CRASH_BESIDE_A_DAEMON = """
import os, time, crewtui

if os.fork() == 0:
    os.setsid()
    os.mkdir("apart")
    while os.path.exists("main.py"):
        time.sleep(0.05)
    os._exit(0)
while not os.path.exists("apart"):
    time.sleep(0.01)
os._exit(5)
"""


@needs_fork
def test_a_crash_is_noticed_though_a_daemon_holds_the_pipes(project):
    with session_on(project, CRASH_BESIDE_A_DAEMON) as session:
        try:
            assert "exited with code 5" in session.start(Changes(), Pace()).wait(20).state.error["message"]
        finally:
            (project.folder / "main.py").unlink()
