"""CrewAI's LLM objects: their names and keys, and putting another model in the place of one."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any

from ...capture import spans
from ...capture.connections import connection_in, provider_in_litellm
from ...capture.overrides import overrides
from ...capture.patching import Original, find
from ...definition.script_names import is_scripted
from ...wire.providers import provider_of
from . import scripted

_CREDENTIALS = ("api_key", "aws_secret_access_key", "aws_session_token")
_NO_KEY = "no-key-was-set"
INFER_PROVIDER = "crewai.llm:LLM._infer_provider_from_model"  # where CrewAI sends a model whose name has no prefix


def model_name(llm: Any) -> str:
    """CrewAI's own providers drop the prefix. It is put back where the name would mean another model without it."""
    name = str(getattr(llm, "model", llm))
    provider = getattr(llm, "provider", None)
    is_native = type(llm).__module__.startswith("crewai.llms.providers.")
    return f"{provider}/{name}" if is_native and provider not in (None, "openai") else name


def hide_credentials(llm: Any) -> None:
    for secret in (getattr(llm, key, None) for key in _CREDENTIALS):
        if isinstance(secret, str) and secret != _NO_KEY:
            spans.hide(secret)


def another_model(name: str, like: Any) -> Any:
    """An LLM to use for one call. It gets the key and the endpoint of `like` only if it has the same provider."""
    from crewai import LLM

    other = scripted.new_llm(name) if is_scripted(name) else LLM(model=name, **_connection_for(name, like))
    if other.supports_stop_words():
        other.stop = stop_words(like)
    return other


def _connection_for(name: str, like: Any) -> dict[str, Any]:
    """A custom LLM gives none: its key could be sent on without the address that only its code knows."""
    modules = [cls.__module__ for cls in type(like).__mro__]
    is_native = any(module.startswith("crewai.llms.providers.") for module in modules)
    if not (is_native or "crewai.llm" in modules):
        return {}
    found = connection_in((getattr(like, "additional_params", None) or {}) | vars(like))
    if "endpoint" in found:  # Azure's ends in the name of the model
        found["endpoint"] = found["endpoint"].partition("/openai/deployments/")[0]
    # litellm and CrewAI's own clients have different names for an address.
    is_for_litellm = getattr(like, "is_litellm", False) and found.keys() & {"base_url", "api_base"}
    own = provider_of(f"{like.provider}/") if is_native else provider_in_litellm(like.model, found)
    infer = None if is_for_litellm or "/" in name else find(INFER_PROVIDER)
    if own != (infer(name) if infer else provider_in_litellm(name, found)):
        return {}
    return found | {"is_litellm": True} if is_for_litellm else found


def require_key(llm: Any) -> None:
    if getattr(llm, "api_key", None) == _NO_KEY:
        raise ValueError(f"{model_name(llm)} has no API key. Set one in the environment or in .env")


def create_llm(original: Original, llm_value: Any = None) -> Any:
    """Every agent's model passes through here."""
    if not overrides.model:
        return original(llm_value)
    connection = {}
    # CrewAI reads these two variables only for an agent that names no model.
    may_have_address = llm_value or os.environ.get("BASE_URL") or os.environ.get("API_BASE")
    if may_have_address and not isinstance(llm_value, str):
        with suppress(ImportError):  # the replaced model's package need not be installed
            connection = _connection_for(overrides.model, original(llm_value))
    return original(find("crewai:LLM")(model=overrides.model, **connection) if connection else overrides.model)


def new_llm(original: Original, cls: type, *args: Any, **kwargs: Any) -> Any:
    """Some versions want a key just to make the object. A replay needs none, so the check is left to a live call."""
    if llm := in_place_of_script(*args, **kwargs):
        return llm
    try:
        return original(cls, *args, **kwargs)
    except ImportError as error:
        if overrides.recording or not re.search(r"API[ _]KEY", str(error), re.IGNORECASE):
            raise
        return original(cls, *args, **kwargs | {"api_key": _NO_KEY})


def in_place_of_script(model: Any = None, *args: Any, **settings: Any) -> Any:
    """The LLM for `LLM("script/...")`: the script, or the model that the user has put in its place."""
    if not (isinstance(model, str) and is_scripted(model)):
        return None
    if overrides.model and not is_scripted(overrides.model):
        return find("crewai:LLM")(overrides.model, *args, **settings)
    return scripted.new_llm(overrides.model or model, settings.get("response_format"))


def init_llm(original: Original, llm: Any, *args: Any, **kwargs: Any) -> None:
    """Python sets up what `new_llm` has returned once more. Before 1.0 there is no `__new__` to wrap at all."""
    if not is_scripted(str(args[0] if args else kwargs.get("model"))):
        original(llm, *args, **kwargs)
    elif not vars(llm):
        made = in_place_of_script(*args, **kwargs)
        llm.__class__, llm.__dict__ = type(made), vars(made)


def connect_when_used(original: Original, instructor: Any) -> Any:
    """The client that converts an answer to JSON also wants a key when it is made, so it is made on first use."""

    class Client:
        def __getattr__(self, name: str) -> Any:
            return getattr(original(instructor), name)

    return Client()


def stop_words(llm: Any) -> list[str]:
    stop = getattr(llm, "stop_sequences", None) or getattr(llm, "stop", None) or []
    return [stop] if isinstance(stop, str) else list(stop)
