from pathlib import Path

from crewai import LLM, Agent, Crew, Task
from crewai.flow.flow import Flow, listen, start
from crewai.tools import tool
from pydantic import BaseModel


class Verdict(BaseModel):
    score: int


def log(line):
    with Path("calls.log").open("a") as file:
        print(line, file=file)


@tool("price")
def price(item: str) -> str:
    """What an item costs."""
    log(f"price {item}")
    return f"{item} costs 3 euros"


def notify(output):
    log(f"callback {output.name}")


def task(name, description, agent, **keys):
    return Task(name=name, description=description, expected_output="One line.", agent=agent, **keys)


class Shop(Flow):
    @start()
    def quote(self):
        llm = LLM(model="openai/gpt-4o-mini", temperature=0.2)
        buyer = Agent(role="Buyer", goal="Buy.", backstory="Careful.", llm=llm, tools=[price], inject_date=True)
        clerk = Agent(role="Clerk", goal="Check.", backstory="Careful.", llm="openai/gpt-4o-mini")
        tasks = [
            task("quote", f'Order {self.state["id"]}.\nCALL price {{"item": "tea"}}', buyer, callback=notify),
            task("judge", "Judge the quote.", clerk, output_pydantic=Verdict),
            task("report", "SAY All is quoted.", clerk, output_file="report.md"),
        ]
        return Crew(agents=[buyer, clerk], tasks=tasks).kickoff().raw

    @listen(quote)
    def sum_up(self, report):
        LLM(model="openai/gpt-4o-mini").call(f"Sum up: {report}")
        return report


Shop().kickoff()
