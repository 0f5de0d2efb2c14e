"""A Flow with a loop, both gates, and a state that holds things which are not data. Its last line says how it went."""

import traceback
from datetime import date
from typing import Any

from crewai import Agent
from crewai.flow.flow import Flow, and_, listen, or_, router, start
from pydantic import BaseModel

RETRY = "retry"


class Touchy:
    def __repr__(self):
        if any(frame.filename.endswith("flow_state.py") for frame in traceback.extract_stack()):
            raise SystemExit("the debugger ran the program's code")
        return "touched"

    def __deepcopy__(self, memo):
        return self


class Line(BaseModel):
    item: str
    count: int


class Order(BaseModel):
    customer: str = ""
    lines: list[Line] = []
    tries: int = 0
    log: list[str] = []
    due: date = date(2026, 5, 4)
    api_token: str = "f3a9Zk21xQw87Lm"
    kit: dict[str, Any] = {}
    page: str = ""


class Packing(Flow[Order]):
    @start()
    def take_order(self):
        self.state.lines = [Line(item="pears", count=2)]
        self.state.kit = {"touchy": Touchy(), "label": "fragile"}
        self.state.page = "word " * 400_000

    @listen(take_order)
    def weigh(self):
        self.state.log.append("weighed")

    @listen(take_order)
    def address(self):
        clerk = Agent(role="Clerk", goal="Write labels", backstory="Neat.", llm="script/replies.yaml")
        self.state.customer = clerk.kickoff(f"Address it to {self.state.customer}").raw

    @listen(and_(weigh, address))
    def box(self):
        self.state.log.append("boxed")

    @listen(box)
    def tape(self):
        self.state.log.append("taped")

    @router(or_(tape, "retape"))
    def inspect(self):
        self.state.tries += 1
        return "passed" if self.state.tries > 1 else RETRY

    @listen(RETRY)
    def retape(self):
        self.state.log.append("retaped")

    @listen("passed")
    def ship(self):
        state = self.state
        kinds = [type(each).__name__ for each in (state.lines[0], state.due, state.kit["touchy"])]
        return f"{state.lines[0].count} {state.kit['label']} {state.due} after {state.tries}: {' '.join(kinds)}"

    @listen("rejected")
    def scrap(self):
        return f"scrapped after {self.state.tries}"


Packing().kickoff(inputs={"customer": "the depot"})
