"""Loading CrewAI, and the imports that a spare process makes ahead of a run. None of it loads the user's code."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import importlib.util
import os
import sys
import threading
from pathlib import Path
from typing import Any

from ...capture import prices
from ...capture.child import is_fork_server
from ...capture.patching import Original, find, wrap
from ...wire.collector import uncollected
from ...wire.errors import Refusal
from ...wire.protocol import Warm
from . import older_versions

_QUIET = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TESTING": "true",  # or a first run ends with a question about traces
}
# Libraries that take long to load, and that CrewAI or a typical project loads late.
_SLOW = ("litellm", "crewai_tools", "lancedb", "lance_namespace", "chromadb", "instructor", "anthropic", "google.genai")
_START_THREADS = {"lancedb"}  # a fork server imports only lance_namespace, which is most of its time
_FIRST_CALL = ("openai.resources.chat", "openai.resources.beta", "httpcore", "httpcore2")
_FIRST_KICKOFF = ("crewai.hooks.contexts", "crewai.skills.tool")
# pydantic builds these on first use, which takes a tenth of a second in all.
_BUILT_LATE = (
    "crewai.events.types.agent_events:AgentExecutionStartedEvent",
    "crewai.events.types.agent_events:AgentExecutionCompletedEvent",
    "openai.types.chat:ChatCompletion",
    "openai.types.chat:ChatCompletionMessage",
)
_tls_contexts: dict[str, Any] = {}


@functools.cache
def load_crewai() -> None:
    if importlib.util.find_spec("crewai") is None:
        is_locked = Path("uv.lock").is_file() or Path("pyproject.toml").is_file()
        command = "`crewai install` or `uv sync`" if is_locked else f"`{sys.executable} -m pip install crewai`"
        raise Refusal(f"CrewAI is not installed for {sys.executable}. Run {command}, or name another with --python.")
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    with uncollected():
        importlib.import_module("crewai")
        _share_tls_contexts()
        older_versions.restore_module_names()
        older_versions.skip_waiting_for_the_tree()
        gc.freeze()


def slow_imports() -> list[str]:
    return [name for name in _SLOW if name in sys.modules]


def prepare(order: Warm) -> None:
    """Errors are ignored here, since they will come up again in the run, where they can be reported."""
    libraries = set(order["libraries"]) - (_START_THREADS if is_fork_server() else set())
    for name in [*_FIRST_KICKOFF, *_FIRST_CALL, *(name for name in _SLOW if name in libraries)]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    for name in _BUILT_LATE:
        with contextlib.suppress(Exception):
            find(name).model_rebuild()
    with contextlib.suppress(Exception):
        find("crewai.agents.agent_executor:AgentExecutor").flow_definition()  # the class keeps it
    for model in order["models"]:
        prices.window(model)
        with contextlib.suppress(Exception):
            find("crewai:LLM")(model=model, api_key="warm")  # loads its provider, and sends nothing
    if is_fork_server():
        _keep_event_loop_for_children()
    gc.freeze()


@functools.cache
def _keep_event_loop_for_children() -> None:
    """Some versions start their event bus's thread on import. A fork server stops it, and each child starts its own."""
    bus = getattr(sys.modules.get("crewai.events.event_bus"), "crewai_event_bus", None)
    if bus is None or (thread := vars(bus).get("_loop_thread")) is None:
        return
    run_loop = bus._run_loop
    bus._loop.call_soon_threadsafe(bus._loop.stop)
    thread.join()
    bus._loop.close()
    server = os.getpid()

    def start_again() -> None:
        if os.getppid() == server:
            bus._loop = importlib.import_module("asyncio").new_event_loop()
            bus._loop_thread = threading.Thread(target=run_loop, name=thread.name, daemon=True)
            bus._loop_thread.start()

    os.register_at_fork(after_in_child=start_again)


def _share_tls_contexts() -> None:
    """Each LLM makes two HTTP clients, and each of those would read the system's certificates again."""
    for package in ("httpx", "httpx2"):
        with contextlib.suppress(AttributeError):
            wrap(f"{package}._transports.default:create_ssl_context", _default_tls_context)


def _default_tls_context(original: Original, **options: Any) -> Any:
    if options.get("verify") is not True or options.get("cert"):
        return original(**options)
    key = repr([original.__module__, options, os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")])
    if key not in _tls_contexts:
        _tls_contexts[key] = original(**options)
    return _tls_contexts[key]
