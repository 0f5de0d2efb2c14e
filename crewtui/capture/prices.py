"""What a model call costs, and the model's context window, from the lists that litellm and CrewAI ship.

Neither library is imported for it.
"""

from __future__ import annotations

import functools
import importlib.util
import json
import re
from pathlib import Path
from typing import NamedTuple

from ..wire.payloads import ModelResult, Usage
from ..wire.protocol import Json
from ..wire.providers import price_list, provider_of
from .boundary import unwatched
from .overrides import overrides

_CREWAI_LIST = "llms/litellm_catalog/model_prices_and_context_window.json"
_LONGEST_ENTRY = 20_000
_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_BEDROCK_ROUTE = re.compile(r"^(converse|invoke)/")


class Tokens(NamedTuple):
    prompt: int  # all of it, including what was read from or written to the cache
    completion: int  # including reasoning
    cache_read: int = 0
    cache_write: int = 0
    cache_write_for_an_hour: int = 0  # the part of `cache_write` that is kept longer, at a higher price
    reasoning: int = 0


def add_figures(result: ModelResult, model: str, tokens: Tokens | None) -> ModelResult:
    """Fill in the usage, the cost and the window of a result."""
    result["usage"], result["cost"], result["window"] = None, None, window(model)
    if tokens and (tokens.prompt or tokens.completion):
        usage: Usage = {"prompt_tokens": tokens.prompt, "completion_tokens": tokens.completion}
        if tokens.cache_read:
            usage["cached_tokens"] = tokens.cache_read
        if tokens.cache_write:
            usage["cache_write_tokens"] = tokens.cache_write
        result["usage"], result["cost"] = usage, cost(model, tokens)
    return result


def cost(model: str, tokens: Tokens) -> float | None:
    """A call's cost in dollars. None if the model has no listed price, which is not the same as being free."""
    rates = _rates(listing(model), tokens.prompt)
    if (plain := rates.get("input_cost_per_token")) is None:
        return None
    output = rates.get("output_cost_per_token", 0)
    write = rates.get("cache_creation_input_token_cost", plain)
    parts = [
        (max(tokens.prompt - tokens.cache_read - tokens.cache_write, 0), plain),
        (tokens.cache_read, rates.get("cache_read_input_token_cost", plain)),
        (tokens.cache_write - tokens.cache_write_for_an_hour, write),
        (tokens.cache_write_for_an_hour, rates.get("cache_creation_input_token_cost_above_1hr", write)),
        (max(tokens.completion - tokens.reasoning, 0), output),
        (tokens.reasoning, rates.get("output_cost_per_reasoning_token", output)),
    ]
    return float(sum(count * rate for count, rate in parts))


def window(model: str) -> int | None:
    tokens = listing(model).get("max_input_tokens")
    return tokens if isinstance(tokens, int) else None


def listing(model: str) -> Json:
    """The model's entry, or an empty one."""
    return _listing(model, overrides.price_list)


def _rates(listed: Json, prompt_tokens: int) -> dict[str, float]:
    """Past a threshold, every token of the call is charged at a higher rate."""
    rates = dict(listed)
    for tier in listed.get("tiered_pricing", ()):
        if "range" in tier and prompt_tokens > tier["range"][0]:
            rates |= tier
    thresholds = sorted((int(found[2]), found[1]) for found in map(_LONG_PROMPT.fullmatch, listed) if found)
    for thousands, suffix in thresholds:
        if prompt_tokens > thousands * 1000:
            rates |= {key.removesuffix(suffix): rate for key, rate in listed.items() if key.endswith(suffix)}
    return {key: rate for key, rate in rates.items() if rate is not None}


@functools.cache
def _listing(model: str, own_list: str | None) -> Json:
    """The model's entry in the first list that gives a price. Some versions of CrewAI list only context windows."""
    provider, bare = provider_of(model), _BEDROCK_ROUTE.sub("", model.partition("/")[2] or model)
    unpriced: Json = {}
    with unwatched():
        for path in _lists(own_list):
            prices = path.read_bytes()
            listed = _entry(prices, model) or _entry(prices, f"{provider}/{bare}")
            if not listed and (entry := _entry(prices, bare)).get("litellm_provider", "").startswith(provider):
                listed = entry
            if "input_cost_per_token" in listed or "tiered_pricing" in listed:
                return listed
            unpriced = unpriced or listed
    return unpriced


def _lists(own_list: str | None) -> list[Path]:
    """crewtui's own comes first, so that a call costs the same on either engine and on any version of CrewAI."""
    crewai = importlib.util.find_spec("crewai")
    paths = [own_list, price_list(), crewai and crewai.origin and Path(crewai.origin).parent / _CREWAI_LIST]
    return [path for path in dict.fromkeys(Path(each) for each in paths if each) if path.is_file()]


def _entry(prices: bytes, model: str) -> Json:
    """Parsing all five megabytes would hold up the first call."""
    key = f"{json.dumps(model)}: {{".encode()
    if (at := prices.find(key)) < 0:
        return {}
    start = at + len(key) - 1
    entry: Json = json.JSONDecoder().raw_decode(prices[start : start + _LONGEST_ENTRY].decode(errors="ignore"))[0]
    return entry
