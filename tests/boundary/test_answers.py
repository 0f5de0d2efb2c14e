"""A person's answer is served only if the program shows them the same, whichever library it shows it with."""

from ..support.project import SCRIPTED

PROGRAM = f"""
import logging
import sys
import time
from pathlib import Path

import click
from rich.prompt import Confirm

from crewtui import Agent, Crew, Task

clerk = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="{SCRIPTED}")
Crew(agents=[clerk], tasks=[Task(name="t", description="Go.", expected_output="A line.", agent=clerk)]).kickoff()
first, second, third, fourth, fifth = Path("amounts.txt").read_text().split()
click.confirm(f"Refund {{first}} EUR?")
Confirm.ask(f"Refund another {{second}} EUR, which is what the customer has asked us for?")
sys.stdout.write(f"And {{third}} EUR?")
input()
logging.warning("It took %f s. Refund %s EUR?", time.perf_counter(), fourth)
print(f"And {{fifth}} EUR?", file=sys.stderr)
input()
"""


def test_a_changed_question_is_asked_again(project, monkeypatch):
    project.write("main.py", PROGRAM)
    project.write("replies.yaml", [{"text": "Done."}])
    project.write("amounts.txt", "10 " * 5)
    project.cli("run", "main.py", stdin="y\n" * 4)
    monkeypatch.setenv("COLUMNS", "30")
    project.cli("replay", 1, "--offline")
    for place in range(5):
        project.write("amounts.txt", "10 " * place + "9000" + " 10" * (4 - place))
        assert "stopped before human input" in project.cli("replay", 1, "--offline", code=3).err
