"""What the boundary adds to each thing that a program does, and what `check` takes."""

import os
import sys

from tests.support.world import Web

from . import crews
from .bench import CREWTUI, row, show, timed

PROGRAM = """
import datetime, os, subprocess, sys, urllib.request
from crewtui import Crew

def append(number):
    with open("ledger.txt", "a") as ledger:
        print("row", number, file=ledger)

for number in range(int(sys.argv[1])):
    {action}
Crew.from_file("crew.yaml").kickoff()
"""
# What is done, how, and how many times.
ACTIONS = [
    ("An HTTP POST", 'urllib.request.urlopen(os.environ["WEB"] + "/page", b"%d" % number).read()', 1000),
    ("An append to a file", "append(number)", 1000),
    ("A command", 'subprocess.run(["echo", str(number)], capture_output=True)', 200),
    ("Reading the clock", "datetime.datetime.now()", 1000),
]


def crossings(bench):
    with Web() as web:
        os.environ["WEB"] = web.url
        for index, (work, action, count) in enumerate(ACTIONS):
            project = crews.plain(bench.project(f"crossing{index}"), 1, "script/replies.yaml")
            project.write("main.py", PROGRAM.format(action=action))

            def each(*command, replayed=False, project=project, count=count):
                """The time of one, from the difference between many and none."""
                seconds = []
                for times in (0, count):
                    if replayed:
                        timed(project, CREWTUI, "run", "main.py", "--", str(times))
                    seconds.append(timed(project, *command, *([] if replayed else [str(times)])))
                return max(seconds[1] - seconds[0], 0) / count

            alone, recorded, served = bench.medians(
                lambda: each(sys.executable, "main.py"),
                lambda: each(CREWTUI, "run", "main.py", "--"),
                lambda: each(CREWTUI, "replay", "--offline", replayed=True),
            )
            row(work, f"recorded {precisely(recorded)}, served {precisely(served)}", f"alone {precisely(alone)}")


def checking(bench):
    project = crews.plain(bench.project("checked"), 4)
    ours, theirs = bench.medians(
        lambda: timed(project, CREWTUI, "check", "on_crewai.py"), lambda: timed(project, sys.executable, "on_crewai.py")
    )
    row("`check` of a CrewAI script", show(ours), f"CrewAI's process {show(theirs)}", f"{ours / theirs:.2f}x")


def precisely(seconds):
    return f"{seconds * 1000:.2f} ms"
