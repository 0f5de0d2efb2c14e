"""Traffic that a library makes for its own sake, told by who is calling. Each name covers the modules below it."""

from __future__ import annotations

import functools
import sys

from .. import boundary

TELEMETRY = (
    "agentops.client", "agentops.sdk", "chromadb.telemetry", "crewai.events.listeners.tracing", "crewai.telemetry",
    "crewai.utilities.events.listeners.tracing", "crewai_core.telemetry", "ddtrace.internal", "langfuse", "langsmith",
    "mem0.memory.telemetry", "opentelemetry.exporter", "opik.rest_api", "posthog", "sentry_sdk.transport",
    "logging.handlers",
)  # fmt: skip
DOWNLOADS = (
    "chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2", "crewai.cli.version", "crewai.utilities.version",
    "crewai_core.version", "huggingface_hub.file_download", "litellm.anthropic_beta_headers_manager",
    "litellm.litellm_core_utils.get_blog_posts", "litellm.litellm_core_utils.get_model_cost_map", "nltk.downloader",
    "tiktoken",
)  # fmt: skip
VECTOR_STORES = ("chromadb", "lancedb", "pinecone", "pymilvus", "qdrant_client", "weaviate")
ROUTERS = ("typesafe_sdk",)  # CrewAI asks it which of several models to use
# These start programs to learn about the machine, or to look after their own workers.
PROBES = (
    *TELEMETRY, "cpuinfo", "ctypes.util", "distro", "joblib.externals.loky.backend.context", "matplotlib.font_manager",
    "multiprocessing.resource_tracker", "numpy", "platform", "sentry_sdk.utils", "setuptools_scm", "uuid",
)  # fmt: skip
# These keep caches, logs or indexes in databases of their own.
OWN_STORES = (
    *VECTOR_STORES, "coverage", "crewai", "crewai_core", "diskcache", "embedchain", "filelock", "hishel",
    "IPython.core.history", "litellm.caching", "mem0", "requests_cache", "yfinance.cache",
)  # fmt: skip
# These only carry a call for someone else.
_CARRIERS = (
    "aiohappyeyeballs", "aiohttp", "aiosqlite", "anyio", "backoff", "grpc", "httpcore", "httpcore2", "httpx", "httpx2",
    "httpx_sse", "peewee", "requests", "sqlalchemy", "tenacity", "urllib3", "wrapt",
    "ddtrace.contrib", "opentelemetry.instrumentation", "sentry_sdk.integrations",
)  # fmt: skip


def called_by(*libraries: str) -> bool:
    return any(_is_within(module, libraries) for module in _calling_modules())


def called_by_a_library() -> bool:
    return any(module.partition(".")[0] not in sys.stdlib_module_names for module in _calling_modules())


def _calling_modules() -> list[str]:
    """The calling modules of the nearest library, and of the standard library below it.

    Project code ends the search.
    """
    modules, library = [], ""
    for frame in boundary.callers():
        if boundary.is_project_code(frame):
            break
        module = str(frame.f_globals.get("__name__"))
        if _is_within(module, _CARRIERS):
            continue
        if (package := module.partition(".")[0]) not in sys.stdlib_module_names:
            if library and package != library:
                break
            library = package
        modules.append(module)
    return modules


@functools.lru_cache(maxsize=4096)  # each request asks this of every frame on its stack
def _is_within(module: str, libraries: tuple[str, ...]) -> bool:
    return module in libraries or ("." in module and _is_within(module.rpartition(".")[0], libraries))
