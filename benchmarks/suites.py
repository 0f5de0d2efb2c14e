"""A suite of 10 inputs and 2 models on a CrewAI crew of four tasks."""

import itertools
import json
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
    both = [word for model in MODELS for word in ("--model", model)]

    def test(requests, *options):
        bench.server.take()
        seconds = timed(project, CREWTUI, "test", *options)
        assert len(bench.server.take()) == requests
        return seconds

    def edited():
        project.replace("tasks.json", "Do step4", f"Do step4 ({next(edits)})")
        return test(20, *both)

    test(80, *both)
    after_edit, unchanged, alone = bench.medians(
        edited, lambda: test(0, *both, "--jobs", "1"), lambda: test(0, *both[:2], "-k", TOPICS[0])
    )
    plain = sum(timed(project, sys.executable, "main.py", topic, model) for topic in TOPICS for model in MODELS)
    sooner("`crewtui test`, 10 inputs x 2 models, after editing task 4 of 4", after_edit, plain, "20 plain runs", 10)
    further = (unchanged - alone) / 19
    work = "Each further CrewAI run of a suite, from start to end"
    row(work, show(further), f"the first {show(alone)}", "", "within 0.2 s", further <= 0.2)
