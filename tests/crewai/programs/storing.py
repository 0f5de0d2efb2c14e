"""A persisted Flow that is kicked off twice. Its crew has checkpoints, an artifact, a skill, knowledge and memory."""

import json
import os
from pathlib import Path

from crewai import CheckpointConfig
from crewai.artifacts import load_artifact
from crewai.flow.flow import Flow, listen, router, start
from crewai.flow.persistence import SQLiteFlowPersistence, persist
from crewai.knowledge.source.text_file_knowledge_source import TextFileKnowledgeSource
from kit import agent, crew, task

settings = {"api_key": os.environ["OPENAI_API_KEY"], "api_base": os.environ["OPENAI_BASE_URL"]}
embedder = {"provider": "openai", "config": settings | {"model_name": "text-embedding-3-small"}}
seen = []


@persist(SQLiteFlowPersistence("state.db"))
class Visits(Flow):
    @start()
    def greet(self):
        self.state["visits"] = self.state.get("visits", 0) + 1
        greeting = task("greet", f"SAY Hello {self.state['visits']} after {self.state.get('said')}", artifact=True)
        self.state["said"] = crew(greeting, checkpoint=CheckpointConfig(location="checkpoints")).kickoff().raw
        seen.append(load_artifact("greet").decode())

    @router(greet)
    def choose(self):
        return "regular" if self.state["visits"] > 1 else "newcomer"

    @listen("regular")
    def thank(self):
        return {"visits": self.state["visits"]}


orders = 'CALL load_skill {"skill_name": "tone"} CALL search_memory {"queries": ["ferry"]}'
helped = crew(
    task("helped", orders, agent=agent(skills=["skills"])),
    knowledge_sources=[TextFileKnowledgeSource(file_paths=["ferry.txt"])],
    embedder=embedder,
    memory=True,
)
# The test edits this query, which makes it live in a replay. It must find only what that run has saved so far.
assert not helped._memory.recall("SAY Hello", depth="shallow")
helped.kickoff()
assert helped._memory.recall("SAY Hello", depth="shallow")
seen.append([record.content for record in helped._memory.list_records()])
for _ in range(2):
    Visits().kickoff({"id": "ann"})
Path("seen.json").write_text(json.dumps(seen))
