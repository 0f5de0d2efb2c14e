"""Runs that are forked from a process which has imported the runtime."""

import os
import signal
import threading
from contextlib import closing

import pytest

from crewtui.debugger.session import Changes, Pace
from crewtui.debugger.workspace import Workspace
from crewtui.launch.warm_children import WarmChildren
from crewtui.runs.plan import Policy

from .crewai.support import PYTHONS, obedient
from .support.project import eventually, is_alive
from .support.systems import needs_fork

pytestmark = needs_fork

PROGRAM = """
import os, sys
from {package} import Agent, Crew, Task

print("seen", os.getppid(), os.getpid(), "--fork-server" in sys.orig_argv, os.environ.get("COLOUR"), flush=True)
writer = Agent(role="Writer", goal="Write.", backstory="You write.", llm="openai/gpt-4o-mini")
Crew(agents=[writer], tasks=[Task(description="SAY one", expected_output="A word.", agent=writer)]).kickoff()
"""


def warm_session(target, python=None):
    workspace = Workspace()
    return workspace.session(workspace.find_target(target, python=python), Policy(keeps_warm=True))


def seen(session):
    assert session.wait().status == "finished", session.state.error
    return next(line.split()[1:] for line in session.log.splitlines() if line.startswith("seen"))


@pytest.mark.parametrize("python", [pytest.param(None, id="builtin"), *PYTHONS[:2]])
def test_each_replay_is_a_fork_that_sees_todays_source(project, server, python):
    server.answer = obedient
    project.write("main.py", PROGRAM.format(package="crewai" if python else "crewtui"))
    with closing(warm_session("main.py", python)) as session:
        server_pid, first_pid, _, _ = seen(session.start(Changes(), Pace()))
        project.replace("main.py", "SAY one", "SAY two")
        parent, pid, is_fork, _ = seen(session.reload())
        assert is_fork == "True"
        assert (parent, len(server.take())) == (server_pid, 2) and pid != first_pid and int(parent) != os.getpid()
        assert session.run.tasks[0].span.result["raw"] == "two"
    eventually(lambda: not is_alive(server_pid))


def test_a_changed_env_file_gets_a_new_server_and_a_dead_one_is_replaced(project):
    project.write("replies.yaml", [{"text": "one"}])
    program = PROGRAM.format(package="crewtui").replace("openai/gpt-4o-mini", "script/replies.yaml")
    project.write("main.py", program)
    with closing(warm_session("main.py")) as session:
        first_server, *_ = seen(session.start(Changes(), Pace()))
        project.write(".env", "COLOUR=red")
        second_server, _, _, colour = seen(session.reload())
        assert colour == "red" and second_server != first_server and not is_alive(first_server)
        os.kill(int(second_server), signal.SIGKILL)
        eventually(lambda: not is_alive(second_server))
        assert seen(session.reload())[0] != second_server


def test_a_forked_child_that_dies_says_how(project):
    project.write("main.py", "import os, signal, crewtui\nos.kill(os.getpid(), signal.SIGSEGV)")
    with closing(warm_session("main.py")) as session:
        assert "SIGSEGV" in session.start(Changes(), Pace()).wait().state.error["message"]


@pytest.fixture
def new_child(project, monkeypatch):
    """Forks a child of a server whose interpreter has first run some code of the test's."""
    children = WarmChildren()

    def fork(at_start=""):
        project.write("main.py", "import crewtui")
        project.write("site/sitecustomize.py", "import os, signal, threading, time\n" + at_start)
        monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"))
        return children.child_for(Workspace().find_target("main.py"))

    yield fork
    children.close()


def returns(call):
    (thread := threading.Thread(target=call, daemon=True)).start()
    thread.join(20)
    return not thread.is_alive()


SLOW_TO_START = "os.register_at_fork(after_in_child=lambda: time.sleep(40))"


def test_a_child_can_be_killed_before_it_has_a_process_group(new_child):
    child = new_child(SLOW_TO_START)
    eventually(lambda: child.pid)
    assert returns(child.discard) and not is_alive(child.pid)


def test_a_child_that_is_killed_before_it_exists_never_runs(new_child):
    child = new_child(SLOW_TO_START)
    child.discard()
    assert returns(child.cause_of_death) and child.pid and not is_alive(child.pid)


def test_a_child_that_waits_for_the_first_can_be_killed_while_a_long_order_is_sent_to_it(new_child):
    first, second = new_child(), new_child()
    eventually(lambda: first.pid)
    sending = threading.Thread(target=second.send, args=({"type": "start", "inputs": "x" * 500_000},), daemon=True)
    sending.start()
    sending.join(0.2)
    assert returns(second.discard)
    first.discard()


def test_a_death_is_reported_though_its_signal_does_not_interrupt_the_server(new_child):
    """That happens when the signal comes just before the server waits, or goes to a library's thread."""
    to_another_thread = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
"""
    child = new_child(to_another_thread + SLOW_TO_START)
    eventually(lambda: child.pid)
    os.kill(child.pid, signal.SIGKILL)
    assert returns(child.cause_of_death) and "SIGKILL" in child.cause_of_death()
    child.discard()
