"""A suite of 10 inputs and 2 models on a CrewAI crew of four tasks."""

import itertools
import json
import statistics
import sys

from . import crews
from .bench import CREWTUI, row, show, sooner, timed

MODELS = ["gpt-4o-mini", "gpt-4.1-mini"]
TOPICS = [f"topic {number}" for number in range(10)]
PROGRAM = f"""
import json, sys
from crewai import Agent, Crew, Task

topic, model = sys.argv[1:] or ["anything", "{crews.MODEL}"]
worker = Agent(role="Worker", goal="Work as the Worker should.", backstory="You are careful.", llm=model)
tasks = [Task(name=name, description=text, expected_output="One line.", agent=worker)
         for name, text in json.load(open("tasks.json")).items()]
Crew(agents=[worker], tasks=tasks).kickoff(dict(topic=topic))
"""


def suite(bench):
    project, edits = bench.project("suite"), itertools.count()
    project.write("main.py", PROGRAM)
    project.write("tasks.json", json.dumps({f"step{n}": f"Do step{n} on {{topic}}." for n in range(1, 5)}))
    project.write("cases.csv", "\n".join(["topic", *TOPICS]))
    runs = len(TOPICS) * len(MODELS)
    both = [word for model in MODELS for word in ("--model", model)]

    def test(requests, *options):
        bench.server.take()
        seconds = timed(project, CREWTUI, "test", *options)
        assert len(bench.server.requests) == requests
        return seconds

    def edited():
        project.replace("tasks.json", "Do step4", f"Do step4 ({next(edits)})")
        return test(runs, *both)

    test(4 * runs, *both, "--jobs", "1")
    times = [request.time for request in bench.server.requests]
    gap = statistics.median(first - last for last, first in zip(times[3::4], times[4::4], strict=False))
    work = "In a suite on CrewAI, from one run's last request to the next run's first"
    row(work, show(gap), "", "", "within 0.2 s", gap <= 0.2)
    after_edit, unchanged = bench.medians(edited, lambda: test(0, *both))
    plain = sum(timed(project, sys.executable, "main.py", topic, model) for topic in TOPICS for model in MODELS)
    sooner("`crewtui test`, 10 inputs x 2 models, after editing task 4 of 4", after_edit, plain, "20 plain runs", 10)
    row("The same, unchanged, with no request", show(unchanged), "", f"{plain / unchanged:.1f}x sooner")
