"""The agent has a key of its own. Memory and knowledge use OpenAI's embedder, whose key may not be set."""

import logging

from crewai import LLM
from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from kit import agent, crew, task

logging.disable()
clerk = agent(llm=LLM(model="gpt-4o", api_key="its-own-key"))
notice = StringKnowledgeSource(content="The ferry leaves at noon.")
crew(task("known", "When is the ferry?", agent=clerk), knowledge_sources=[notice], memory=True).kickoff()
