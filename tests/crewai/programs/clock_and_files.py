"""A Flow whose prompts hold its id, the date and a parked result, and which keeps files as programs do."""

import random
import shutil
import uuid
from datetime import datetime
from pathlib import Path

from crewai.flow.flow import Flow, listen, start
from crewai.tools import tool
from kit import agent, crew, task
from pydantic import BaseModel, Field


@tool("save")
def save() -> str:
    """Save the report."""
    Path("out/report.md").write_text(Path("prices.csv").read_text())
    return "saved"


@tool("dump")
def dump() -> str:
    """A result that is too long for a prompt."""
    return "a line of the report\n" * 9000


class State(BaseModel):
    order: uuid.UUID = Field(default_factory=uuid.uuid4)


class Shop(Flow[State]):
    @start()
    def draft(self):
        clerk = agent(tools=[save, dump], inject_date=True, date_format="%Y-%m-%d %H:%M:%S")
        text = f"{self.state.id} {self.state.order} {datetime.now()} {random.random()} CALL save {{}} CALL dump {{}}"
        return crew(task("draft", text, agent=clerk), output_log_file="crew.json").kickoff().raw

    @listen(draft)
    def book(self):
        with Path("ledger.csv").open("a") as ledger:
            print(self.state.id, datetime.now(), file=ledger)
        return crew(task("report")).kickoff().raw


shutil.rmtree("out", ignore_errors=True)
Path("out").mkdir()
Shop().kickoff()
