"""The figures that CrewAI's own tools have too."""

import contextlib
import itertools
import os
import signal
import sys
import time

from tests.support.project import eventually
from tests.support.terminal import Terminal

from . import crews
from .bench import CREWTUI, row, show, sooner, timed, within

WARM_UP = 8  # seconds, as a person takes to make an edit


def drawn_after(project, command, text):
    with Terminal(command, cwd=project.folder) as terminal:
        seconds = terminal.expect(text) - terminal.started
        with contextlib.suppress(ProcessLookupError):
            os.killpg(terminal.process.pid, signal.SIGKILL)
    time.sleep(0.2)
    return seconds


def first_request_after(bench, act):
    bench.server.take()
    started = time.perf_counter()
    act()
    return eventually(lambda: bench.server.requests)[0].time - started


def first_screen(bench):
    project = crews.for_crewai_cli(crews.plain(bench.project("first"), 4), bench.folder)
    project.write("bare.py", crews.BARE_APP)
    on_crewai = [CREWTUI, "open", "on_crewai.py"]
    ours, bare, theirs, loading, first_stop, start_up = bench.medians(
        lambda: drawn_after(project, [CREWTUI, "open", "crew.yaml"], "paused before step1"),
        lambda: drawn_after(project, [sys.executable, "bare.py"], "first frame"),
        lambda: drawn_after(project, ["crewai", "run"], "step4"),
        lambda: drawn_after(project, on_crewai, "Timeline"),
        lambda: drawn_after(project, on_crewai, "paused before step1"),
        lambda: first_request_after(bench, lambda: timed(project, sys.executable, "on_crewai.py")),
    )
    sooner("Launch to the first screen, paused, with tasks", ours, theirs, "`crewai run`", 6)
    within("The same", ours, bare, "a bare Textual app", 2)
    sooner("On CrewAI: launch to the loading screen", loading, theirs, "`crewai run`", 6)
    within("On CrewAI: launch to the first stop", first_stop, start_up, "the program's first request", 1.15)


def edit_and_replay(bench):
    project = crews.for_crewai_cli(crews.plain(bench.project("edit"), 4), bench.folder)
    timed(project, sys.executable, "on_crewai.py")

    def crewai_replay():
        return first_request_after(
            bench, lambda: timed(project, "crewai", "replay", "-t", project.read("third_task_id"))
        )

    [theirs] = bench.medians(crewai_replay)
    for engine, target, source in [("our engine", "crew.yaml", "crew.yaml"), ("CrewAI", "on_crewai.py", "tasks.json")]:
        with Terminal([CREWTUI, "open", target], cwd=project.folder) as terminal:
            terminal.expect("paused before")
            terminal.send("c")
            terminal.expect("finished")
            edits = itertools.count()

            def reload(source=source, edits=edits):
                project.replace(source, "Do the step3", f"Do the step3 ({next(edits)})")
                waited = time.perf_counter() + WARM_UP
                while time.perf_counter() < waited:
                    terminal.read(0.1)
                seconds = first_request_after(bench, lambda: terminal.send("R"))
                terminal.expect("finished")
                return seconds

            [ours] = bench.medians(reload)
        sooner(f"`R` after editing task 3 of 4, to its request, on {engine}", ours, theirs, "`crewai replay`", 10)


def whole_runs(bench):
    project = crews.plain(bench.project("whole"), 4)
    ours, offline, python_api, theirs, importing = bench.medians(
        lambda: timed(project, CREWTUI, "run"),
        lambda: timed(project, CREWTUI, "replay", "--offline"),
        lambda: timed(project, sys.executable, "on_crewtui.py"),
        lambda: timed(project, sys.executable, "on_crewai.py"),
        lambda: timed(project, sys.executable, "-c", "import litellm"),
    )
    sooner("`crewtui replay --offline`, 4 tasks", offline, theirs, "CrewAI's process", 6)
    sooner("`crewtui run`, 4 live tasks", ours, theirs, "CrewAI's process", 1)
    row("The same", show(ours), f"`import litellm` {show(importing)}", f"{ours / importing:.2f}x")
    row(
        "A script's `kickoff()`, 4 live tasks",
        show(python_api),
        f"CrewAI's process {show(theirs)}",
        f"{theirs / python_api:.1f}x sooner",
    )


def per_task(bench, count=100):
    project = crews.plain(bench.project("hundred"), count)
    project.write("loop.py", crews.LITELLM_LOOP)

    def between_requests(*command):
        bench.server.take()
        timed(project, *command)
        times = [request.time for request in bench.server.requests]
        assert len(times) == count
        return (times[-1] - times[1]) / (count - 2)

    ours, python_api, bare, theirs = bench.medians(
        lambda: between_requests(CREWTUI, "run"),
        lambda: between_requests(sys.executable, "on_crewtui.py"),
        lambda: between_requests(sys.executable, "loop.py", str(count)),
        lambda: between_requests(sys.executable, "on_crewai.py"),
    )
    work = "A live task in `crewtui run`, journal included"
    row(
        work,
        show(ours),
        f"a litellm call {show(bare)}",
        f"{(ours - bare) * 1000:+.1f} ms",
        "within 3 ms",
        ours - bare <= 0.003,
    )
    sooner("The same", ours, theirs, "CrewAI", 1.5)
    row("A live task in `kickoff()`", show(python_api), f"CrewAI {show(theirs)}", f"{theirs / python_api:.1f}x sooner")
