"""A model's price and context window, from the list that CrewAI or litellm ships. Neither is imported for it."""

from __future__ import annotations

import functools
import importlib.util
import json
from pathlib import Path

from ..wire.protocol import Json
from .patching import find

_LISTS = {
    "crewai": "llms/litellm_catalog/model_prices_and_context_window.json",
    "litellm": "model_prices_and_context_window_backup.json",
}
_LONGEST_ENTRY = 20_000


def cost(model: str, prompt_tokens: int, completion_tokens: int, cached_tokens: int) -> float | None:
    listed = _listing(model)
    if "input_cost_per_token" not in listed:
        return None
    price = listed["input_cost_per_token"]
    cached_price = listed.get("cache_read_input_token_cost") or price
    prompt = (prompt_tokens - cached_tokens) * price + cached_tokens * cached_price
    return float(prompt + completion_tokens * listed.get("output_cost_per_token", 0))


def window(model: str) -> int | None:
    tokens = _listing(model).get("max_input_tokens")
    tokens = tokens or (find("crewai.llm:LLM_CONTEXT_WINDOW_SIZES") or {}).get(model)
    return tokens if isinstance(tokens, int) else None


@functools.cache
def _listing(model: str) -> Json:
    provider, _, bare = model.partition("/")
    for path in _lists():
        prices = path.read_bytes()
        if listed := _entry(prices, model):
            return listed
        if (listed := _entry(prices, bare)).get("litellm_provider", "").startswith(provider):
            return listed
    return {}


def _lists() -> list[Path]:
    """The project's own, and then the one that is installed beside crewtui."""
    specs = {name: importlib.util.find_spec(package) for package, name in _LISTS.items()}
    paths = [Path(spec.origin).parent / name for name, spec in specs.items() if spec and spec.origin]
    paths.append(Path(__file__).parents[2] / "litellm" / _LISTS["litellm"])
    return [path for path in paths if path.is_file()]


def _entry(prices: bytes, model: str) -> Json:
    """Parsing all five megabytes would hold up the first call."""
    key = f"{json.dumps(model)}: {{".encode()
    if (at := prices.find(key)) < 0:
        return {}
    start = at + len(key) - 1
    entry: Json = json.JSONDecoder().raw_decode(prices[start : start + _LONGEST_ENTRY].decode(errors="ignore"))[0]
    return entry
