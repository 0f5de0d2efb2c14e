"""A project with all the usual equipment: memory, knowledge, an MCP server and CrewAI's own tools."""

import os
import sys

from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from crewai.tools import tool
from crewai_tools import FileReadTool, MCPServerAdapter, SerperDevTool, TXTSearchTool
from kit import agent, crew, task
from mcp import StdioServerParameters

settings = {"api_key": os.environ["OPENAI_API_KEY"], "api_base": os.environ["OPENAI_BASE_URL"]}
embedder = {"provider": "openai", "config": settings | {"model_name": "text-embedding-3-small"}}
search = SerperDevTool(base_url=os.environ["SEARCH"])
notes = TXTSearchTool(txt="notes.txt", config={"embedding_model": embedder})
notes.name, search.name = "notes", "search"


@tool("news")
def news(topic: str) -> str:
    """Searches by way of CrewAI's tool."""
    return str(search.run(search_query=f"{topic} in {os.environ['CITY']}"))


server = StdioServerParameters(command=sys.executable, args=["stock_server.py"], env={"MODE": "test", **os.environ})
with MCPServerAdapter(server) as stock:
    clerk = agent(tools=[search, news, notes, FileReadTool(name="read"), *stock])
    calls = [
        'search {"search_query": "ferries"}',
        'notes {"search_query": "ferries"}',
        'read {"file_path": "notes.txt"}',
        "count {}",
        "reserve {}",
        'news {"topic": "ferries"}',
    ]
    work = task("work", "".join(f"CALL {call} " for call in calls) + "SAY done", agent=clerk)
    knowledge = [StringKnowledgeSource(content="The ferry leaves at noon.")]
    crew(work, task("sum", agent=clerk), memory=True, knowledge_sources=knowledge, embedder=embedder).kickoff()
