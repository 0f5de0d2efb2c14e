"""Traffic that a library makes for its own sake, told by who is calling."""

from __future__ import annotations

from .. import boundary

# Each name covers the modules below it.
TELEMETRY = (
    "agentops", "chromadb.telemetry", "crewai.events.listeners.tracing", "crewai.telemetry",
    "crewai.utilities.events.listeners.tracing", "crewai_core.telemetry", "ddtrace", "langfuse", "langsmith",
    "langtrace_python_sdk", "mem0.memory.telemetry", "openlit", "opentelemetry.exporter", "opentelemetry.sdk._logs",
    "opentelemetry.sdk.metrics", "opentelemetry.sdk.trace.export", "opik.message_processing", "posthog",
    "sentry_sdk.transport",
)  # fmt: skip
DOWNLOADS = (
    "chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2", "crewai.cli.version", "crewai.utilities.version",
    "crewai.version", "crewai_cli.version", "crewai_core.version", "huggingface_hub.file_download",
    "litellm.anthropic_beta_headers_manager", "litellm.litellm_core_utils.get_model_cost_map", "nltk.downloader",
    "tiktoken",
)  # fmt: skip
VECTOR_STORES = ("chromadb", "lancedb", "pinecone", "pymilvus", "qdrant_client", "weaviate")
ROUTERS = ("crewai.llms.routing",)
MCP_CLIENTS = ("mcp.client", "mcp.os")
# These start programs to learn about the machine, or to look after their own workers.
PROBES = (
    "cpuinfo", "crewai.events.listeners.tracing", "crewai.telemetry", "crewai_core.telemetry", "ctypes.util", "distro",
    "joblib.externals.loky.backend.context", "matplotlib.font_manager", "multiprocessing.resource_tracker", "numpy",
    "platform", "sentry_sdk.utils", "setuptools_scm", "uuid", "langsmith.env",
)  # fmt: skip
# These keep caches, logs or indexes in databases of their own.
OWN_STORES = (
    *VECTOR_STORES, "coverage", "crewai.flow.persistence", "crewai.memory", "crewai.rag", "crewai.state",
    "crewai_core.lock_store", "diskcache", "embedchain", "filelock", "hishel", "IPython", "litellm.caching", "mem0",
    "requests_cache", "yfinance.cache",
)  # fmt: skip


def called_by(*libraries: str) -> bool:
    """Whether one of these is on the stack, nearer than any code of the project's."""
    prefixes = tuple(f"{name}." for name in libraries)
    for frame in boundary.callers():
        if boundary.is_project_code(frame):
            break
        if f"{frame.f_globals.get('__name__')}.".startswith(prefixes):
            return True
    return False
