"""Ten times the work should cost about ten times as much."""

import shutil
import sqlite3
from contextlib import closing

from . import crews
from .bench import CREWTUI, row, show, timed


def journal_bytes(project):
    with closing(sqlite3.connect(project.folder / ".crewtui/journal.db")) as database:
        return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def ten_times(bench):
    def fresh_run(project):
        shutil.rmtree(project.folder / ".crewtui", ignore_errors=True)
        return timed(project, CREWTUI, "run")

    def with_past_runs(count):
        project = crews.looping(bench.project(f"past{count}"), 4, 2, 2)
        timed(project, CREWTUI, "run")
        for _ in range(count - 1):
            timed(project, CREWTUI, "replay")
        return project

    def missing_replay(project):
        """A new prompt is looked for in every ancestor."""
        project.replace("crew.yaml", "Do the step3", "Do the step3 again")
        return timed(project, CREWTUI, "replay")

    pairs = {
        "100 and 1,000 tasks": (fresh_run, [crews.looping(bench.project(f"tasks{n}"), n, 1, 1) for n in (100, 1000)]),
        "20 and 200 loop turns": (fresh_run, [crews.looping(bench.project(f"turns{n}"), 1, n, 1) for n in (20, 200)]),
        "10 and 100 past runs, replayed": (missing_replay, [with_past_runs(count) for count in (10, 100)]),
    }
    for work, (measure, projects) in pairs.items():
        few, many = bench.medians(*(lambda project=project, measure=measure: measure(project) for project in projects))
        slower, larger = many / few, journal_bytes(projects[1]) / journal_bytes(projects[0])
        ratios = f"{slower:.1f}x the time, {larger:.1f}x the journal"
        row(work, f"{show(few)} and {show(many)}", "", ratios, "at most 12x", max(slower, larger) <= 12)
