"""For `crewtui check`: the endpoint of each model and embedder in a CrewAI crew."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ...capture.endpoints import EndpointUse, endpoint_use, without_endpoint
from ...definition.script_names import is_scripted
from ...wire.names import one_line
from . import llms

_LOCAL_EMBEDDERS = ("onnx", "sentence-transformer", "instructor", "openclip", "text2vec", "custom")
_EMBEDDER_PROVIDERS = {"google-generativeai": "gemini", "google-vertex": "vertex_ai", "amazon-bedrock": "bedrock"}


def endpoints(crew: Any) -> list[EndpointUse]:
    listed = [crew.manager_agent, *crew.agents, *(task.agent for task in crew.tasks)]
    agents = list({id(agent): agent for agent in listed if agent}.values())
    users = [(one_line(agent.role), agent.llm) for agent in agents]
    if crew.process == "hierarchical" and not crew.manager_agent:
        users.insert(0, ("the manager", crew.manager_llm))
    if crew.planning and crew.planning_llm:
        users.append(("the planner", crew.planning_llm))
    return [*(_of_model(user, llm) for user, llm in users), *_of_embedders(crew, agents)]


def _of_model(user: str, llm: Any) -> EndpointUse:
    name, module = llms.model_name(llm), type(llm).__module__
    if isinstance(llm, str) and not is_scripted(llm):
        return endpoint_use(user, name, {}, native=True)
    if not module.startswith("crewai."):
        return without_endpoint(user, name)
    settings = {key: getattr(llm, key, None) for key in ("base_url", "api_base", "endpoint", "api_key")}
    if settings["api_key"] == llms._NO_KEY:
        del settings["api_key"]
    return endpoint_use(user, name, settings, native=module.startswith("crewai.llms.providers."))


def _of_embedders(crew: Any, agents: list[Any]) -> Iterator[EndpointUse]:
    if crew.memory:
        yield _of_embedder("the embedder for memory", getattr(crew.memory, "embedder", crew.embedder))
    if crew.knowledge_sources:
        yield _of_embedder("the embedder for knowledge", crew.embedder)
    for agent in agents:
        if getattr(agent, "knowledge_sources", None):
            yield _of_embedder(f"the embedder for {one_line(agent.role)}", agent.embedder or crew.embedder)


def _of_embedder(user: str, spec: Any) -> EndpointUse:
    """With none named, CrewAI embeds with OpenAI, whichever provider the agents use."""
    spec = spec or {"provider": "openai"}
    if not isinstance(spec, dict):
        return without_endpoint(user, type(spec).__name__)
    provider, config = str(spec.get("provider")), spec.get("config") or {}
    model = config.get("model_name") or config.get("model") or "(its default embedding model)"
    name = f"{_EMBEDDER_PROVIDERS.get(provider, provider)}/{model}"
    if provider in _LOCAL_EMBEDDERS:
        return without_endpoint(user, name)
    prefix = f"EMBEDDINGS_{provider.partition('-')[0].upper()}_"
    variables = [f"{prefix}API_BASE", f"{prefix}URL", f"{provider.upper()}_API_BASE", f"{provider.upper()}_URL"]
    addresses = [*map(config.get, ("api_base", "url", "api_url")), *map(os.environ.get, variables)]
    key = config.get("api_key") or os.environ.get(f"{prefix}API_KEY")
    return endpoint_use(user, name, {"api_base": next(filter(None, addresses), None), "api_key": key}, native=True)
