"""Importing litellm, which takes most of the time of a short live run."""

from __future__ import annotations

import functools
import gc
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..capture import spans
from ..capture.child import is_fork_server
from ..wire.collector import uncollected

# Without these, importing litellm fetches price lists and reads any .env above its own folder.
_QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
}
# Parts of litellm that no model call uses, though it always imports them.
_UNUSED = ("litellm.proxy.", "litellm.models.", "litellm.types.interactions.", "litellm.types.guardrails")
_importing = threading.Lock()


def load_litellm() -> Any:
    with _importing:
        return _import_litellm()


@functools.cache
def _import_litellm() -> Any:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    with uncollected():
        _put_off_openai_resources()
        with _putting_off_unused_models():
            import litellm
        gc.freeze()
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    litellm.modify_params = True  # Bedrock refuses a history of tool calls when no tools are sent
    # A table's rule line repeats one chunk, and litellm would call that a loop.
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = 10_000
    return litellm


def warm() -> None:
    """Pay for the import, and for what litellm loads on its first call, without sending anything."""
    litellm = _load_for_chat()
    messages = [{"role": "user", "content": "warm"}]
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(litellm.completion(model="openai/warm", messages=messages, mock_response="up", **options))
    litellm.stream_chunk_builder(chunks, messages=messages)


@functools.cache
def warm_in_background() -> None:
    spans.in_thread(warm)


def warm_up() -> None:
    """Ahead of a run. A fork server must start no thread, and litellm's first call starts some."""
    if is_fork_server():
        _load_for_chat()
    else:
        warm_in_background()


def _load_for_chat() -> Any:
    litellm = load_litellm()
    import openai.resources.chat  # noqa: F401

    return litellm


def _put_off_openai_resources() -> None:
    """That package imports every API that OpenAI has. Now that waits until something asks it for one by name."""
    spec = importlib.util.find_spec("openai.resources")
    if spec is None or (loader := spec.loader) is None or spec.name in sys.modules:
        return
    package = importlib.util.module_from_spec(spec)

    def load_then_get(name: str) -> Any:
        vars(package).pop("__getattr__", None)
        loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = load_then_get
    sys.modules[spec.name] = vars(sys.modules["openai"])["resources"] = package


@contextmanager
def _putting_off_unused_models() -> Iterator[None]:
    """Gives those classes pydantic's `defer_build`. The providers' own classes are built as they always are."""
    from pydantic._internal._config import ConfigWrapper

    original = vars(ConfigWrapper)["for_model"]

    def for_model(cls: type, bases: Any, namespace: dict[str, Any], *rest: Any) -> Any:
        config = original.__func__(cls, bases, namespace, *rest)
        if namespace.get("__module__", "").startswith(_UNUSED):
            config.config_dict["defer_build"] = True
        return config

    ConfigWrapper.for_model = classmethod(for_model)  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        ConfigWrapper.for_model = original  # type: ignore[method-assign]
