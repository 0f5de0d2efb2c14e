"""Tools with settings, state and MCP servers. What the program sees of them goes to seen.json."""

import asyncio
import json
import os
import sys
import time
from decimal import Decimal
from pathlib import Path

from crewai import Agent, Crew, Task
from crewai.mcp import MCPServerHTTP, MCPServerSSE, MCPServerStdio
from crewai.project import CrewBase
from crewai.project import agent as as_agent
from crewai.project import crew as as_crew
from crewai.project import task as as_task
from crewai.tools import BaseTool, tool
from kit import agent, crew, task
from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client
from pydantic import PrivateAttr

seen = {}


class Search(BaseTool):
    name: str = "search"
    description: str = "Search."
    filters: dict = {}
    folder: Path = Path.cwd()

    def _run(self) -> str:
        return str(self.filters)


class Visit(BaseTool):
    name: str = "visit"
    description: str = "Visit a page."
    _visited: list = PrivateAttr(default_factory=list)

    def _run(self, page: int) -> str:
        self._visited.append((page, time.perf_counter_ns()))
        return "visited"


@tool("total")
def total():
    """Gives what no recording can hold."""
    return Decimal("1.5")


@tool("report")
def report() -> str:
    """Gives more than a prompt can hold."""
    return "".join(f"line {number} of the {os.environ['CITY']} report\n" for number in range(9000))


helpers = crew(task("long", f"Think of {os.environ['CITY']}."))


@tool("consult")
def consult() -> str:
    """Runs a crew that it holds."""
    return helpers.kickoff().raw


@CrewBase
class Poem:
    agents_config = tasks_config = None

    @as_agent
    def poet(self) -> Agent:
        return agent("Poet")

    @as_task
    def line(self) -> Task:
        return task("line", agent=self.poet())

    @as_crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks)


async def remember(output):
    seen["callback"] = output.raw


async def reserve_by_hand():
    async with (
        streamablehttp_client(f"{os.environ['DEPOT']}/mcp") as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        return (await session.call_tool("reserve")).content[0].text


def run(name, description, **keys):
    crew(task(name, description, agent=agent(**keys))).kickoff()


seen["total"] = str(total.run() * 2)
Poem().crew().kickoff()
visit = Visit()
run("visits", "TOGETHER visit", tools=[visit])
seen["uses"] = [visit.current_usage_count, total.current_usage_count]
run("again", 'CALL visit {"page": 9}', tools=[visit])
seen["visits"] = sorted(page for page, _ in visit._visited)
run("search", "CALL search {}", tools=[Search(filters={"cities": [os.environ["CITY"]]})])
run("consult", "CALL consult {}", tools=[consult])
run("long", "PARKED report", tools=[report])
asyncio.run(crew(task("called", "SAY back", callback=remember)).akickoff())

script = str(Path("stock_server.py").absolute())
stock = MCPServerStdio(command=sys.executable, args=[script], env={**os.environ})
run("count", "NUMBER 0", mcps=[stock])
run("reserve", "NUMBER 1", mcps=[stock])
run("http", "SAY listed", mcps=[MCPServerHTTP(url=f"{os.environ['DEPOT']}/mcp")])
run("sse", "NUMBER 1", mcps=[MCPServerSSE(url=f"{os.environ['DEPOT']}/sse")])
seen["by_hand"] = asyncio.run(reserve_by_hand())
Path("seen.json").write_text(json.dumps(seen))
