"""What a coding assistant waits for and reads, and the reports on long runs."""

import asyncio
import contextlib
import statistics
import subprocess
import sys
import time

from tests.support.assistant import assistant

from . import crews
from .bench import CREWTUI, row, show, timed


def replay_after_an_edit(bench):
    """From the call of `edit` to its answer, by when a new run has been replayed up to the edit and has paused."""

    async def seconds(target):
        async with assistant() as ask:
            await ask("run", target=target)
            times = []
            for number in range(bench.repeats + 1):
                await asyncio.sleep(1)  # an assistant takes longer than this to think
                started = time.perf_counter()
                assert "Paused" in await ask("edit", span=2, part="result", text=f"Edit {number}.")
                times.append(time.perf_counter() - started)
                await ask("step", how="continue")
            return statistics.median(times[1:])

    with contextlib.chdir(crews.plain(bench.project("assisted"), 4).folder):
        for engine, target in [("built-in engine", "crew.yaml"), ("CrewAI", "on_crewai.py")]:
            took = asyncio.run(seconds(target))
            row(f"`mcp`: a replay after an edit, {engine}", show(took), target="0.2 s", met=took <= 0.2)


def long_reports(bench, tasks=1000, turns=200):
    project = crews.looping(bench.project("long loop"), 1, turns, 1, padding=5000)
    timed(project, CREWTUI, "run")
    # A small process starts it, since a child's peak memory includes that of its parent at the time.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True)"
    measure += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, CREWTUI, "show", "--json"]
    megabytes = int(subprocess.check_output(command, cwd=project.folder)) / 1024
    work = f"`show --json`, {turns} turns with 5 KB results"
    row(work, f"{megabytes:.0f} MB", target="under 100 MB", met=megabytes < 100)

    project = crews.looping(bench.project("many spans"), tasks, 9, 10)
    timed(project, CREWTUI, "run")
    for arguments, target in [(["show"], 1), (["export", "-o", "x.html"], 5)]:
        [took] = bench.medians(lambda arguments=arguments: timed(project, CREWTUI, *arguments))
        row(f"`{' '.join(arguments)}`, {101 * tasks:,} spans", show(took), target=f"{target} s", met=took <= target)
