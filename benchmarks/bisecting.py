"""How often `bisect` is right and what it takes, and how quick `profile` is."""

import json
import shutil
import statistics
import subprocess

from tests.support.bisecting import EXPECT, STAGES, Relay, write_relay
from tests.support.server import echo

from . import crews
from .bench import CREWTUI, row, show, timed


def bisections(bench, trials=100):
    """Each trial has another seed and culprit. In half of them, no answer ever comes twice."""
    project, right, requests, writes = bench.project("bisect"), 0, [], 0
    write_relay(project)
    for seed in range(trials):
        relay = bench.server.answer = Relay(STAGES[seed % 8], seed, wordy=seed % 16 >= 8)
        shutil.rmtree(project.folder / ".crewtui", ignore_errors=True)
        timed(project, CREWTUI, "run")
        before, command = relay.requests, [CREWTUI, "bisect", "--json", "--expect", EXPECT]
        report = json.loads(subprocess.run(command, cwd=project.folder, capture_output=True).stdout)
        right += (report["culprit"] or {}).get("task") == relay.culprit
        requests.append(relay.requests - before)
        writes += len(project.take()) - 1
        bench.server.take()
    bench.server.answer = echo
    figures = f"{right} right, {writes} writes repeated, a mean of {statistics.mean(requests):.1f} requests"
    met = right >= 0.95 * trials and not writes
    row(f"`bisect`, {trials} trials on 8 tasks", figures, f"a run makes {before}", target="95% right", met=met)


def profiles(bench, tasks=1000):
    projects = {
        f"{tasks * 101:,} spans": crews.looping(bench.project("profile-spans"), tasks, 9, 10),
        "200 turns with 5 KB results": crews.looping(bench.project("profile-turns"), 1, 200, 1, 5000),
    }
    for work, project in projects.items():
        timed(project, CREWTUI, "run")
        [seconds] = bench.medians(lambda project=project: timed(project, CREWTUI, "profile"))
        row(f"`profile`, {work}", show(seconds))
