"""What the programs beside this file share."""

import _io

from crewai import Agent, Crew, Task
from crewai.tools import tool


def log(line):
    """Through a raw file, which the boundary doesn't see, so that counting the calls doesn't make them writes."""
    with _io.FileIO("calls.log", "a") as file:
        file.write(f"{line}\n".encode())


@tool("price")
def price(item: str) -> dict:
    """What an item costs."""
    log(f"price {item}")
    return {"item": item, "euros": (len(item), 50)}


def agent(role="Clerk", llm="gpt-4o", **keys):
    return Agent(role=role, goal="Work well.", backstory="Careful.", llm=llm, **keys)


def task(name, description="Do it.", kind=Task, **keys):
    keys.setdefault("agent", agent())
    return kind(name=name, description=description, expected_output="One line.", **keys)


def crew(*tasks, **keys):
    keys.setdefault("agents", list({id(each.agent): each.agent for each in tasks}.values()))
    return Crew(tasks=list(tasks), **keys)
