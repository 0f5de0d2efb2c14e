"""How often `bisect` is right and what it takes, and how quick `profile` is."""

import statistics
from contextlib import closing
from functools import partial

from crewtui.analysis.bisecting import bisect_report
from crewtui.analysis.bisecting.hints import hints_for
from crewtui.analysis.findings import findings
from crewtui.debugger.batch import Batch
from crewtui.debugger.bisection import Bisection
from crewtui.runs.plan import Policy
from crewtui.store.journal import Journal
from tests.support.bisecting import EXPECT, STAGES, Relay, write_relay
from tests.support.server import echo

from .bench import CREWTUI, row, show, timed
from .long_runs import recorded, recorded_loop


class _KeptBatch(Batch):
    """One for all the trials, so that litellm is imported once. Each try still has a process of its own."""

    def __exit__(self, *exception):
        pass


def bisections(bench, trials=100):
    """The culprit goes round the tasks. In half of the trials, no answer ever comes twice."""
    project, right, requests, writes = bench.project("bisect"), 0, [], 0
    write_relay(project)
    journal, policy = Journal(project.folder / ".crewtui"), Policy(tools="reuse")
    with closing(_KeptBatch(journal, policy, at_once=1)) as batch:
        for seed in range(trials):
            relay = bench.server.answer = Relay(STAGES[(seed + 4) % 8], seed, wordy=seed % 16 >= 8)
            timed(project, CREWTUI, "run")
            before, run, hints = relay.requests, journal.load(journal.runs(limit=1)[0].id), partial(hints_for, [EXPECT])
            bisection = Bisection(journal, run, [EXPECT], policy, findings=findings, hints=hints, batch=batch)
            list(bisection.results())
            right += (bisect_report(bisection)["culprit"] or {}).get("task") == relay.culprit
            requests.append(relay.requests - before)
            writes += len(project.take()) - 1
            bench.server.take()
    bench.server.answer = echo
    figures = f"{right} right, {writes} writes repeated, a mean of {statistics.mean(requests):.1f} requests"
    met = right >= 0.95 * trials and not writes
    row(f"`bisect`, {trials} trials on 8 tasks", figures, f"a run makes {before}", target="95% right", met=met)


def profiles(bench, tasks=1000):
    projects = {
        f"{tasks * 101:,} spans": recorded(bench, (CREWTUI,), tasks, 9, 10),
        "200 turns with 5 KB results": recorded_loop(bench, (CREWTUI,), 200),
    }
    for work, project in projects.items():
        [seconds] = bench.medians(lambda project=project: timed(project, CREWTUI, "profile", "1"))
        row(f"`profile`, {work}", show(seconds))
