"""A model that takes another's place is reached as that one was, if both have the same provider."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..wire.providers import provider_of
from . import prices

# Where a model is and how to sign in there, in the words of litellm and of CrewAI's own clients.
_CONNECTION = re.compile(
    r"base_url|api_(base|key|version)|endpoint|organization|project|location|region_name|use_vertexai|client_params"
    r"|custom_llm_provider|interceptor|default_query|(\w+_)?headers|(aws|vertex|azure_ad)_\w+"
)


def connection_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The others, such as a temperature, may not suit the new model."""
    return {name: value for name, value in settings.items() if _CONNECTION.fullmatch(name) and value}


def provider_in_litellm(model: str, settings: Mapping[str, Any]) -> str:
    """litellm looks up a name that has no prefix in its list of models, so that name need not be OpenAI's."""
    provider = provider_of(model)
    if provider != "openai" or "/" in model or settings.get("custom_llm_provider"):
        return provider
    listed = str(prices.listing(model).get("litellm_provider", provider))
    return next((name for name in ("openai", "bedrock") if name in listed), listed)  # each is listed in several ways
