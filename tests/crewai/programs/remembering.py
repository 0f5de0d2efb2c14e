"""What differs from run to run without the crew being any different: memory, knowledge, the time, a Flow's id."""

import os

from crewai.flow.flow import Flow, start
from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from crewai.tools import tool
from kit import agent, crew, task

settings = {"api_key": os.environ["OPENAI_API_KEY"], "api_base": os.environ["OPENAI_BASE_URL"]}
embedder = {"provider": "openai", "config": settings | {"model_name": "text-embedding-3-small"}}


@tool("dump")
def dump(table: str) -> str:
    """Every row of a table."""
    return "one more row of the table\n" * 8_000


class Tagged(Flow):
    @start()
    def work(self):
        return crew(task("tagged", f"Order {self.state['id']}. SAY filed")).kickoff().raw


notice = StringKnowledgeSource(content="The ferry leaves at noon.")
crew(task("known", "When is the ferry?"), knowledge_sources=[notice], embedder=embedder).kickoff()
clerk = agent()
tasks = [task(name, "When does the harbour close?", agent=clerk) for name in ("learn", "recall")]
crew(*tasks, memory=True, embedder=embedder).kickoff()
crew(task("dated", agent=agent(inject_date=True, date_format="%H:%M:%S.%f"))).kickoff()
crew(task("long", 'CALL dump {"table": "orders"} SAY read', agent=agent(tools=[dump]))).kickoff()
Tagged().kickoff()
