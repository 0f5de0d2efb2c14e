"""Long loops, large runs and many tries, each beside an earlier release that is measured in the same way."""

import compileall
import functools
import io
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

from tests.support.project import ROOT
from tests.support.server import echo
from tests.support.terminal import Terminal

from . import crews
from .bench import CREWTUI, row, show, timed

EARLIER = "a3eed0c"
# A small process starts the command, since a child's peak memory includes that of its parent at the time.
PEAK_KILOBYTES = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@functools.cache
def releases(bench):
    """The command for each, today's first. A shallow clone lacks the earlier one."""
    archive = subprocess.run(["git", "archive", EARLIER, "crewtui"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return [(CREWTUI,)]
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder := bench.folder / EARLIER, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return [(CREWTUI,), ("env", f"PYTHONPATH={folder}", sys.executable, "-m", "crewtui")]


@functools.cache
def recorded(bench, crewtui, *shape):
    """A project with one run of `crews.looping`, for all the rows that need it. Each release has its own."""
    project = crews.looping(_project(bench, crewtui, shape), *shape)
    timed(project, *crewtui, "run")
    return project


@functools.cache
def recorded_loop(bench, crewtui, turns):
    """One agent with 5 KB results. It asks the server, since the earlier release takes minutes over such a script."""
    project = crews.looping(_project(bench, crewtui, f"{turns} turns"), 1, turns, 1, 5000, crews.MODEL)
    bench.server.answer = functools.partial(crews.looping_answer, turns)
    timed(project, *crewtui, "run")
    bench.server.answer = echo
    assert len(bench.server.take()) > turns
    return project


def _project(bench, crewtui, name):
    return bench.project(f"{name} {'today' if crewtui == (CREWTUI,) else EARLIER}")


def compared(work, figures, limit=None, text=show):
    ours, *earlier = figures
    beside = (f"{EARLIER} {text(earlier[0])}", f"{ours / earlier[0]:.2f}x") if earlier else ("", "")
    target = (f"at most {text(limit)}", ours <= limit) if limit else ()
    row(work, text(ours), *beside, *target)


def times(ratio):
    return f"{ratio:.2f}x"


def long_loop(bench, turns=200):
    def slowdown(crewtui):
        projects = [recorded_loop(bench, crewtui, count) for count in (turns, 2)]
        long, short = bench.medians(*(functools.partial(timed, each, *crewtui, "replay", "1") for each in projects))
        assert not bench.server.take()
        return long / short

    def megabytes(crewtui):
        command = [sys.executable, "-c", PEAK_KILOBYTES, *crewtui, "show", "1", "--json"]
        return int(subprocess.check_output(command, cwd=recorded_loop(bench, crewtui, turns).folder)) / 1024

    work = f"Replay of {turns} turns with 5 KB results, over that of two turns"
    compared(work, map(slowdown, releases(bench)), 3, times)
    compared("Peak memory of `show --json` for that run", map(megabytes, releases(bench)), 100, "{:.0f} MB".format)


def large_run(bench, tasks=1000):
    """Each row is timed once, since the earlier release takes minutes over them."""
    with ThreadPoolExecutor() as pool:  # the recording is not timed
        list(pool.map(lambda crewtui: recorded(bench, crewtui, tasks, 9, 10), releases(bench)))

    def finding(crewtui):
        with Terminal([*crewtui, "open", "--run", "1"], cwd=recorded(bench, crewtui, tasks, 9, 10).folder) as terminal:
            terminal.expect("finished")
            terminal.quieten()
            terminal.send("/")
            terminal.expect("any prompt")
            sent = terminal.send(f"Do the step{tasks}")
            return terminal.expect(f"step{tasks} ›") - sent

    compared(f"Find: a text that only the last of {tasks:,} tasks has", map(finding, releases(bench)), 0.5)
    limits = {
        "show": 1,
        "show --json": None,
        "export -o x.html": 5,
        "export -o x.crewrun": None,
        "replay --offline": 20,
    }
    for command, limit in limits.items():
        seconds = [timed(recorded(bench, each, tasks, 9, 10), *each, *command.split(), "1") for each in releases(bench)]
        compared(f"`{command}`, {101 * tasks:,} spans", seconds, limit)


def further_tries(bench, more=8):
    """The figure is the whole of a try, which is more than its start."""

    def each_try(number, crewtui):
        project = crews.plain(bench.project(f"tries {number}"), 4)
        timed(project, *crewtui, "run", "on_crewai.py")
        sample = functools.partial(timed, project, *crewtui, "sample", "step4", "1", "-n")
        one = sample("1")
        return (sample(str(1 + more)) - one) / more

    compared("Each further try of `sample`, on CrewAI", [each_try(*each) for each in enumerate(releases(bench))], 0.2)


def debugged_crewai(bench, tasks=100):
    projects = [crews.plain(bench.project(f"debugged {number}"), tasks) for number in range(len(releases(bench)))]
    pairs = zip(projects, releases(bench), strict=True)
    alone, *debugged = bench.medians(
        lambda: timed(projects[0], sys.executable, "on_crewai.py"),
        *(functools.partial(timed, project, *crewtui, "run", "on_crewai.py") for project, crewtui in pairs),
    )
    work = f"A CrewAI run of {tasks} tasks under the debugger, over the run alone ({show(alone)})"
    compared(work, [each / alone for each in debugged], 1.05, times)
