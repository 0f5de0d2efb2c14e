"""Which provider a model's name means, where its calls go, and which variable holds its key."""

from __future__ import annotations

import functools
import importlib.util
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit


class Provider(NamedTuple):
    address: str | None  # the default
    key_variables: str  # names, in the order in which they are tried
    address_variables: str  # as litellm, and so the built-in engine, reads them
    native_address_variables: str | None = None  # as CrewAI's own client does, where it has one and they differ
    needs_key: bool = True


class Endpoint(NamedTuple):
    provider: str
    address: str | None  # None if it has no default, or we don't know it
    address_from: str  # "code", "default", or the name of a variable
    key_from: str | None  # "code", the name of a variable, or None if there is no key
    key_variables: tuple[str, ...]  # any of these would supply a key
    needs_key: bool  # False where a local server or a cloud login may do without


_OPENAI_VARIABLES = "OPENAI_BASE_URL OPENAI_API_BASE"
PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", _OPENAI_VARIABLES),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_API_BASE ANTHROPIC_BASE_URL", "ANTHROPIC_BASE_URL"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_API_KEY GEMINI_API_KEY",
        "GEMINI_API_BASE",
        "GOOGLE_GEMINI_BASE_URL",
    ),
    "vertex_ai": Provider(
        "https://aiplatform.googleapis.com", "GOOGLE_APPLICATION_CREDENTIALS", "VERTEXAI_API_BASE", needs_key=False
    ),
    "azure": Provider(None, "AZURE_API_KEY", "AZURE_API_BASE", "AZURE_ENDPOINT AZURE_OPENAI_ENDPOINT AZURE_API_BASE"),
    "bedrock": Provider(
        "https://bedrock-runtime.amazonaws.com",
        "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_PROFILE",
        "AWS_BEDROCK_RUNTIME_ENDPOINT",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME AWS_ENDPOINT_URL",
        needs_key=False,
    ),
    "ollama": Provider("http://localhost:11434", "OLLAMA_API_KEY", "OLLAMA_API_BASE API_BASE", "OLLAMA_HOST", False),
    "hosted_vllm": Provider(
        "http://localhost:8000/v1", "HOSTED_VLLM_API_KEY VLLM_API_KEY", "HOSTED_VLLM_API_BASE", "VLLM_BASE_URL", False
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_API_BASE", "OPENROUTER_BASE_URL"
    ),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE", "DEEPSEEK_BASE_URL"),
    "cerebras": Provider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "CEREBRAS_API_BASE", "CEREBRAS_BASE_URL"),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY", "GROQ_API_BASE"),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", "MISTRAL_API_BASE"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY", "XAI_API_BASE"),
}
_ALIASES = {
    "claude": "anthropic",
    "google": "gemini",
    "aws": "bedrock",
    "azure_openai": "azure",
    "ollama_chat": "ollama",
}
_BARE_NAMES = {"bedrock": r"(\w+\.)?(anthropic|amazon|meta)\.", "anthropic": "claude", "gemini": "gemini"}
_REGION = re.compile(r"(?<=^bedrock-runtime)\.[\w-]+(?=\.amazonaws\.com$)|^[\w-]+-(?=aiplatform\.googleapis\.com$)")
_HOSTS = {urlsplit(each.address).netloc: name for name, each in PROVIDERS.items() if each.address}


def provider_of(model: str) -> str:
    prefix, slash, _ = model.partition("/")
    if slash:
        return _ALIASES.get(prefix, prefix)
    return next((name for name, start in _BARE_NAMES.items() if re.match(start, model)), "openai")


@functools.lru_cache(maxsize=256)
def provider_at(host: str) -> str | None:
    """The provider whose default address has this host and port, in any region."""
    return _HOSTS.get(_REGION.sub("", host))


def endpoint_of(model: str, settings: Mapping[str, Any], environ: Mapping[str, str], native: bool = False) -> Endpoint:
    """`settings` are the LLM's own. `native` says that CrewAI makes the call, with its own client where it has one."""
    name = provider_of(model)
    unlisted = Provider(None, f"{name.upper()}_API_KEY", f"{name.upper()}_API_BASE", needs_key=False)
    provider = PROVIDERS.get(name, unlisted)
    address_variables = (native and provider.native_address_variables) or provider.address_variables
    candidates = [
        *((settings.get(key), "code") for key in ("base_url", "api_base", "endpoint")),
        *((environ.get(variable), variable) for variable in address_variables.split()),
    ]
    address, address_from = next((each for each in candidates if each[0]), (provider.address, "default"))
    key_variables = tuple(provider.key_variables.split())
    key_from = "code" if settings.get("api_key") else next(filter(environ.get, key_variables), None)
    shown = plain_address(str(address)) if address else None
    return Endpoint(name, shown, address_from, key_from, key_variables, provider.needs_key)


def plain_address(url: str) -> str:
    """The URL without its password and query, either of which may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def price_list() -> str | None:
    """The path of litellm's list of prices, if it is installed for this interpreter. It is not imported."""
    spec = importlib.util.find_spec("litellm")
    return (
        str(Path(spec.origin).with_name("model_prices_and_context_window_backup.json"))
        if spec and spec.origin
        else None
    )
