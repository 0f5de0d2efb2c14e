"""The built-in engine's model calls as spans, with its rate limits and its token totals."""

from __future__ import annotations

import os
import re
import threading
import time
from collections import deque
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from ..capture import spans
from ..capture.connections import connection_in, provider_in_litellm
from ..capture.overrides import overrides
from ..definition.models import LLM, Agent, Crew
from ..definition.outputs import TokenUsage
from ..definition.script import Script
from ..definition.script_names import script_path
from ..wire.payloads import ModelRequest, ModelResult
from ..wire.protocol import Json, SpanInfo
from ..wire.providers import endpoint_of
from ..wire.stamps import stamp
from . import litellm_loader, provider

_CREDENTIAL = re.compile(r"key|secret|token$|password|credential|headers", re.IGNORECASE)
# Retries and streaming are ours to decide.
_NOT_PASSED_ON = ("num_retries", "max_retries", "stream", "stream_options")
BASE_RETRIES = 2


class Models:
    def __init__(self, crew: Crew, agents: list[Agent]) -> None:
        self.usage = TokenUsage()
        self.scripts: dict[Path, Script] = {}
        self._folder = crew.folder
        self._counting = threading.Lock()
        crew_limit = RateLimit(crew.max_rpm)
        self._limits = {agent: (crew_limit, RateLimit(agent.max_rpm)) for agent in agents}
        llms = [self.llm_of(agent) for agent in agents]
        given = [value for llm in filter(None, [*llms, crew.embedder]) for value in split_parameters(llm)[1].values()]
        flat = [each for value in given for each in (value.values() if isinstance(value, dict) else [value])]
        self.credentials = list(dict.fromkeys(each for each in flat if isinstance(each, str)))
        for credential in self.credentials:
            spans.hide(credential)
        scripted = [self._script(llm.model) for llm in llms]
        if not all(scripted) and spans.watched():
            litellm_loader.warm_in_background()  # while the user reads the first screen

    def llm_of(self, agent: Agent) -> LLM:
        own = agent.llm or LLM.default()
        if not overrides.model:
            return own
        connection = connection_in(own.model_extra or {})
        return LLM(model=overrides.model, **connection if connection and _has_provider_of(own, overrides.model) else {})

    def say(self, agent: Agent, prompt: str, params: Json) -> str:
        """One question, with no persona and no tools."""
        return self.call(agent, [{"role": "user", "content": prompt}], [], params).get("content") or ""

    def call(self, agent: Agent, messages: list[Json], tools: list[Json], params: Json, forced: bool = False) -> Json:
        """The assistant's message, whole. An edit to `messages` in the debugger stays for the calls that follow."""
        llm = self.llm_of(agent)
        public, credentials = split_parameters(llm)
        if overrides.model:  # its connection is no part of the request, as one from the environment is not
            public, credentials = {}, public | credentials
        params = ({"max_tokens": agent.max_tokens} if agent.max_tokens else {}) | public | params
        if script := self._script(llm.model):
            params["rules"] = script.digest
        request = cast(ModelRequest, {"model": llm.model, "messages": messages, "tools": tools, "params": params})
        info: SpanInfo = {} if script else _endpoint_info(llm.model, credentials | params)
        span = spans.OpenSpan("model", llm.model, request, **info | {"agent": agent.role, "forced": forced})

        def work(request: Json) -> Json | ModelResult:
            if script := self._script(request["model"]):
                stream = span.stream if spans.watched() else None
                return script.reply(
                    request["messages"], agent.role, bool(request["tools"]), stream, overrides.script_seed
                )
            sent = {key: value for key, value in request["params"].items() if key != "rules"}
            if not _has_provider_of(llm, request["model"]):
                sent.pop("api_base", None)
            elif sent.get("api_base") == public.get("api_base"):
                sent |= credentials  # a key goes only to the address that the crew gave with it

            def wait_for_turn() -> None:
                for limit in self._limits[agent]:
                    limit.wait(span)

            retries = BASE_RETRIES + agent.max_retry_limit
            return provider.complete(request | {"params": sent}, llm.timeout, retries, span, wait_for_turn)

        result = span.run(work)
        messages[:] = span.request["messages"]
        self._count(result.get("usage") or {})
        message: Json = result["message"]
        return message

    def _script(self, model: str) -> Script | None:
        path = script_path(model, self._folder)
        if path and path not in self.scripts:
            self.scripts[path] = Script(path)
        return self.scripts[path] if path else None

    def _count(self, usage: Json) -> None:
        with self._counting:
            self.usage.prompt_tokens += usage.get("prompt_tokens", 0)
            self.usage.completion_tokens += usage.get("completion_tokens", 0)
            self.usage.total_tokens = self.usage.prompt_tokens + self.usage.completion_tokens
            self.usage.successful_requests += 1


class RateLimit:
    """At most so many requests in any minute."""

    def __init__(self, per_minute: int | None) -> None:
        self._per_minute = per_minute
        self._turns: deque[float] = deque(maxlen=per_minute or 0)
        self._booking = threading.Lock()

    def wait(self, span: spans.OpenSpan) -> None:
        with self._booking:
            now = time.monotonic()
            turn = max(now, self._turns[0] + 60) if len(self._turns) == self._per_minute else now
            self._turns.append(turn)
        if turn > now:
            span.note(f"waiting {turn - now:.0f} s for max_rpm")
            time.sleep(turn - now)


def split_parameters(llm: LLM) -> tuple[Json, Json]:
    """The parameters that may be recorded, and the credentials."""
    given = {"api_base" if key == "base_url" else key: value for key, value in (llm.model_extra or {}).items()}
    given = {key: value for key, value in given.items() if value is not None and key not in _NOT_PASSED_ON}
    credentials = {key: value for key, value in given.items() if _CREDENTIAL.search(key)}
    return {key: value for key, value in given.items() if key not in credentials}, credentials


def _has_provider_of(llm: LLM, model: str) -> bool:
    settings = llm.model_extra or {}
    return model == llm.model or provider_in_litellm(model, settings) == provider_in_litellm(llm.model, settings)


def _endpoint_info(model: str, params: Json) -> SpanInfo:
    """An address that the crew names is part of the request. One from the environment is only stamped."""
    endpoint = endpoint_of(model, params, os.environ)
    address = endpoint.address or ""
    is_in_request = endpoint.address_from == "code" and not overrides.model
    stamped = None if is_in_request or endpoint.address_from == "default" else stamp(address)
    return {"host": urlsplit(address).netloc or endpoint.provider, "stamps": {"address:": stamped}}
