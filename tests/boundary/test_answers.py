"""A person's answer is served only if the program shows them the same, whichever library it shows it with."""

from ..support.project import SCRIPTED

PROGRAM = f"""
import sys
from pathlib import Path

import click
from rich.prompt import Confirm

from crewtui import Agent, Crew, Task

clerk = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="{SCRIPTED}")
Crew(agents=[clerk], tasks=[Task(name="t", description="Go.", expected_output="A line.", agent=clerk)]).kickoff()
first, second, third = Path("amounts.txt").read_text().split()
click.confirm(f"Refund {{first}} EUR?")
Confirm.ask(f"Refund another {{second}} EUR, which is what the customer has asked us for?")
sys.stdout.write(f"And {{third}} EUR?")
input()
"""


def test_a_changed_question_is_asked_again(project, monkeypatch):
    project.write("main.py", PROGRAM)
    project.write("replies.yaml", [{"text": "Done."}])
    project.write("amounts.txt", "10 10 10")
    project.cli("run", "main.py", stdin="y\ny\ny\n")
    monkeypatch.setenv("COLUMNS", "30")
    project.cli("replay", 1, "--offline")
    for amounts in ("9000 10 10", "10 9000 10", "10 10 9000"):
        project.write("amounts.txt", amounts)
        assert "stopped before human input" in project.cli("replay", 1, "--offline", code=3).err
