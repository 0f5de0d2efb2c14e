"""For `crewtui check`: where a model's calls will go, and which variable supplies its key. No key is reported."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from ..wire.providers import endpoint_of

_ADDRESS_SETTINGS = ("base_url", "api_base", "endpoint")


class EndpointUse(TypedDict):
    """The fields after `model` are those of `wire.providers.Endpoint`."""

    user: str  # an agent's role, or what an embedder is for
    model: str
    address: str | None
    address_from: str
    key_from: str | None
    key_variables: list[str]
    needs_key: bool


def endpoint_use(user: str, model: str, settings: Mapping[str, Any], native: bool = False) -> EndpointUse:
    """A setting that the program copied from a variable is credited to that variable."""
    endpoint, usual = (endpoint_of(model, given, os.environ, native) for given in (settings, {}))
    address_from, key_from = endpoint.address_from, endpoint.key_from
    if address_from == "code":
        address = next(filter(None, map(settings.get, _ADDRESS_SETTINGS)))
        is_usual = endpoint.address == usual.address
        address_from = usual.address_from if is_usual else _variable_holding(address, ()) or "code"
    if key_from == "code":
        key_from = _variable_holding(settings["api_key"], endpoint.key_variables) or "code"
    return {
        "user": user,
        "model": model,
        "address": endpoint.address,
        "address_from": address_from,
        "key_from": key_from,
        "key_variables": list(endpoint.key_variables),
        "needs_key": endpoint.needs_key,
    }


def without_endpoint(user: str, model: str) -> EndpointUse:
    """For a model that runs in this process, or whose code alone knows where it is."""
    return {
        "user": user,
        "model": model,
        "address": None,
        "address_from": "code",
        "key_from": None,
        "key_variables": [],
        "needs_key": False,
    }


def _variable_holding(value: object, likeliest: Iterable[str]) -> str | None:
    return next((name for name in [*likeliest, *os.environ] if os.environ.get(name) == value), None)
