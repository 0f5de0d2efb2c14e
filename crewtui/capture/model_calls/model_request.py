"""An HTTP request to a model, as the request of a `model` span: all that it sends, apart from credentials."""

from __future__ import annotations

import functools
import json
import os
import re
import time
from dataclasses import replace
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from ...wire.payloads import ModelRequest
from ...wire.protocol import Json
from ...wire.providers import plain_address, provider_at, provider_of
from ...wire.secrets import is_credential
from ...wire.stamps import stamp
from ..boundary import unwatched
from ..network.exchange import HttpRequest, header, with_true_length
from . import dialects
from .dialects.chat import CHAT

_USUAL_PATH = "/chat/completions"
_STOP_WORDS = ("stop", "stop_sequences", "stopSequences")
_BINARY_FIELDS = frozenset({"data", "bytes", "url", "image_url", "file_data", "images"})
_BINARY = re.compile(r"(data:[^,]*,)?[A-Za-z0-9+/_=-]{256}")
_LARGEST_KEPT = 1024  # characters of base64
_SIGNATURE_SECONDS = 240  # AWS refuses a signature that is five minutes old


class CannotEdit(Exception):
    pass


class ModelHttpRequest:
    def __init__(self, http: HttpRequest, body: Json) -> None:
        self.http, self.address = http, plain_address(http.url)
        self._url, self._body = urlsplit(self.address), body
        self.host = self._url.netloc
        self.dialect, provider, found = dialects.route(self._url.path, body) or (CHAT, "openai", None)
        self._path = found[0] if found else self._url.path  # the part that chooses an API
        self._base = self.address.removesuffix(self._path)
        self._provider = provider_at(self.host) or provider
        self._model = unquote(found.groupdict().get("model", "")) if found else ""
        self._model = self._model or str(body.get("model") or "")
        self.is_chat = bool(found) and self.dialect is CHAT and "messages" in body
        self.is_streamed = bool(body.get("stream"))
        self._made = time.monotonic()
        self._binaries: dict[str, str] = {}  # by the text that stands for each

    @property
    def name(self) -> str:
        """The model, as CrewAI and litellm would name it."""
        model = self._model or self.host
        return model if self._provider == "openai" else f"{self._provider}/{model}"

    @property
    def is_signed(self) -> bool:
        """AWS signs the body and the time, so such a request can't be changed or held for long."""
        return bool(header(self.http.headers, "x-amz-date"))

    @property
    def has_expired(self) -> bool:
        return self.is_signed and time.monotonic() - self._made > _SIGNATURE_SECONDS

    def described(self, name: str) -> tuple[ModelRequest, str | None]:
        """The span's request, and the stamp of an address that comes from the environment."""
        body = self._without_binaries(self._body, "") if len(self.http.body) > _LARGEST_KEPT else self._body
        messages, tools, rest = dialects.split_body(self.dialect, body)
        params = _with_sorted_stops({key: value for key, value in rest.items() if key != "model"})
        for sent in filter(None, [self._model, rest.get("model")]):
            if sent != name and not name.endswith(f"/{sent}"):
                params["model"] = sent
        if self._path != _USUAL_PATH:
            params["path"] = self._path
        if query := {key: value for key, value in parse_qsl(urlsplit(self.http.url).query) if not _is_key(key, value)}:
            params["query"] = query
        for key, value in self.http.headers:
            if key.lower().endswith("-beta"):  # these headers switch on features that change the reply
                params[key.lower()] = sorted(value.split(","))
        request = cast(ModelRequest, {"model": name, "messages": messages, "tools": tools, "params": params})
        if provider_at(self.host):
            return request, None
        if _is_named_by_environment(self.host):
            return request, stamp(self._base)
        params["api_base"] = self._base
        return request, None

    def edited(self, before: Json, after: Json) -> HttpRequest:
        """The HTTP request, with the changes that were made to the span's request."""
        if after == before:
            return self.http
        body = dict(self._body)
        if after["messages"] != before["messages"]:
            body["messages"] = self._with_binaries(after["messages"])
        if after["model"] != before["model"]:
            is_same_provider = provider_of(after["model"]) == self._provider
            body["model"] = after["model"].split("/", 1)[-1] if is_same_provider else after["model"]
        if self.is_signed or body.keys() != self._body.keys() or not (self.is_chat or _only_model(body, self._body)):
            raise CannotEdit(f"this call to {self.address} can't be edited, since it is not in OpenAI's chat format")
        return with_true_length(replace(self.http, body=json.dumps(body).encode()))

    def _without_binaries(self, value: Any, field: str) -> Any:
        if isinstance(value, dict):
            return {key: self._without_binaries(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without_binaries(item, field) for item in value]
        if field in _BINARY_FIELDS and isinstance(value, str) and len(value) > _LARGEST_KEPT and _BINARY.match(value):
            self._binaries[stand_in := f"<{len(value):,} characters of base64, hash {stamp(value)}>"] = value
            return stand_in
        return value

    def _with_binaries(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._with_binaries(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._with_binaries(item) for item in value]
        return self._binaries.get(value, value) if isinstance(value, str) else value


def recognise(http: HttpRequest, at_any_path: bool) -> ModelHttpRequest | None:
    path = urlsplit(http.url).path
    if http.method != "POST" or not (at_any_path or dialects.may_be_routed(path)):
        return None
    if (body := _parsed(http.body)) is None:
        return None
    is_model_call = dialects.route(path, body) or (at_any_path and dialects.asks_for_completion(path, body))
    return ModelHttpRequest(http, body) if is_model_call else None


@functools.lru_cache(maxsize=2)  # each request is recognised twice
def _parsed(data: bytes) -> Json | None:
    try:
        body = json.loads(data)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _is_key(name: str, value: str) -> bool:
    return name == "key" or is_credential(name, value)


def _only_model(body: Json, original: Json) -> bool:
    return body | {"model": None} == original | {"model": None}


def _with_sorted_stops(params: Json) -> Json:
    """CrewAI passes stop words through a set, so their order differs from one process to the next."""
    copy = dict(params)
    for key, value in params.items():
        if key in _STOP_WORDS and isinstance(value, list):
            copy[key] = sorted(value, key=str)
        elif isinstance(value, dict):
            copy[key] = _with_sorted_stops(value)
    return copy


@functools.cache
def _is_named_by_environment(host: str) -> bool:
    with unwatched():
        values = list(os.environ.values())
    hosts = {value.split("://")[-1].partition("/")[0].rpartition("@")[2] for value in values}
    return host in hosts or host.removesuffix(":11434") in hosts  # OLLAMA_HOST may leave out the port
