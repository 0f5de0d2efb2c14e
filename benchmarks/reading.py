"""The outline of a very long prompt, and the list of fields in a very large crew."""

from tests.support.project import agent, code, task
from tests.support.terminal import Terminal

from . import crews
from .bench import CREWTUI, row, show, timed
from .large import PAGE_DOWN, time_keys


def outline(bench):
    project = bench.project("outline")
    project.write("hooks.py", "def page(output): return True, 'A line of prose, at 4.1p.\\n' * 200_000")
    project.write("replies.yaml", [{"text": "Done."}])
    tasks = [task("page", "w", guardrail=code("hooks.page")), task("reader", "w")]
    project.write("crew.yaml", {"agents": {"w": agent("Worker")}, "tasks": tasks})
    timed(project, CREWTUI, "run")
    with Terminal([CREWTUI, "open", "--run", "1"], cwd=project.folder) as terminal:
        terminal.expect("finished")
        keys = ["2", *"]" * 8, "\r", PAGE_DOWN, *"[[OO1"]
        time_keys("the outline of a 5 MB prompt", terminal, keys * 4)


def fields(bench):
    project = crews.plain(bench.project("fields"), 1000, crews.SCRIPTED)
    with Terminal([CREWTUI, "open"], cwd=project.folder) as terminal:
        terminal.expect("paused before")
        terminal.quieten()
        sent = terminal.send("F")
        row("Finding a task's fields in a file of 1,000 tasks", show(terminal.expect("Edit a field") - sent))
