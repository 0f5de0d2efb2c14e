"""Live calls through litellm, under our one retry policy."""

from __future__ import annotations

import functools
import gc
import os
import random
import re
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from ..capture import spans
from ..wire.collector import uncollected
from ..wire.errors import causes_of
from ..wire.protocol import Json

T = TypeVar("T")

FIRST_BACKOFF = 0.5
_RETRIED_STATUSES = frozenset({408, 409, 429})  # and every 5xx
_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)</\1>", re.DOTALL)
# Without these, importing litellm fetches price lists and reads a stranger's .env.
_QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
}
_importing = threading.Lock()


class ModelError(Exception):
    pass


class CutOff(Exception):
    pass


def load_litellm() -> Any:
    with _importing:
        return _import_litellm()


@functools.cache
def _import_litellm() -> Any:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    with uncollected():
        import litellm

        gc.freeze()
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    litellm.modify_params = True  # Bedrock refuses a history of tool calls when no tools are sent
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = 10_000  # a table's rule line is no loop
    return litellm


def warm() -> None:
    """Pay for the import, and for what litellm loads on its first call, without sending anything."""
    litellm = load_litellm()
    import openai.resources.chat  # noqa: F401

    messages = [{"role": "user", "content": "warm"}]
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(litellm.completion(model="openai/warm", messages=messages, mock_response="up", **options))
    litellm.stream_chunk_builder(chunks, messages=messages)


@functools.cache
def warm_in_background() -> None:
    spans.in_thread(warm)


def complete(
    request: Json, timeout: float, retries: int, span: spans.OpenSpan, wait_for_turn: Callable[[], None]
) -> Json:
    litellm = load_litellm()
    model = request["model"]
    arguments = {"model": model, "messages": request["messages"], **request["params"]}
    if request["tools"]:
        arguments["tools"] = request["tools"]
    if "json_schema" in arguments.get("response_format", {}) and not _takes_schema(model):
        del arguments["response_format"]  # the prompt carries the schema too

    def attempt(deadline: float) -> Any:
        limits = {"timeout": timeout, "max_retries": 0}  # litellm keeps a client for each timeout, so it must not vary
        sent = arguments | limits | {"messages": [*map(_sendable, request["messages"])]}
        response = _streamed(sent, deadline, span) if spans.watched() else litellm.completion(**sent)
        if not response or not response.choices:
            raise CutOff("the reply was empty")
        return response

    return _result(model, _with_retries(arguments, attempt, timeout, retries, span, wait_for_turn))


def embed(model: str, params: Json, timeout: float, text: str, span: spans.OpenSpan) -> list[float]:
    def attempt(_deadline: float) -> list[float]:
        limits = {"timeout": timeout, "max_retries": 0}
        return list(load_litellm().embedding(model=model, input=[text], **params, **limits).data[0]["embedding"])

    load_litellm()
    return _with_retries({"model": model, **params}, attempt, timeout, 4, span, lambda: None)


def _sendable(message: Json) -> Json:
    """A copy, since litellm rewrites what it is given; and with no lone surrogate, which UTF-8 can't carry."""
    content = message.get("content")
    return message | ({"content": content.encode(errors="replace").decode()} if isinstance(content, str) else {})


def _with_retries(
    arguments: Json,
    attempt: Callable[[float], T],
    timeout: float,
    retries: int,
    span: spans.OpenSpan,
    wait_for_turn: Callable[[], None],
) -> T:
    """`timeout` covers every attempt and pause. litellm's own is per read, so a slow reply would never trip it."""
    model = arguments["model"]
    wait_for_turn()
    deadline = time.monotonic() + timeout
    for number in range(1, retries + 2):
        future = spans.in_thread(functools.partial(attempt, deadline))
        try:
            error = future.exception(deadline - time.monotonic())
        except TimeoutError:
            raise ModelError(f"{model} gave no complete answer within its timeout of {timeout:g} s") from None
        if error is None:
            break
        cause, passing = _diagnose(error, arguments)
        pause = _retry_after(error) or FIRST_BACKOFF * 2 ** (number - 1) * random.uniform(1, 1.25)
        if not passing or number > retries or time.monotonic() + pause >= deadline:
            raise ModelError(f"{model}: {cause}" + (f" (after {number} attempts)" if number > 1 else "")) from None
        span.note(f"attempt {number} failed, trying again in {pause:.1f} s: {cause}")
        time.sleep(pause)
        queued = time.monotonic()
        wait_for_turn()
        deadline += time.monotonic() - queued
    return future.result()


def _streamed(arguments: Json, deadline: float, span: spans.OpenSpan) -> Any:
    litellm = load_litellm()
    stream = litellm.completion(**arguments, stream=True, stream_options={"include_usage": True})
    chunks, finished = [], False
    for chunk in stream:
        # Gemini's reason comes with its last text, and a later chunk may clear it.
        finished = finished or bool(stream.intermittent_finish_reason)
        if time.monotonic() > deadline:
            raise TimeoutError
        chunks.append(chunk)
        if chunk.choices and (text := chunk.choices[0].delta.content):
            span.stream(text)
    if not (finished or stream.received_finish_reason):  # litellm would make one up
        raise CutOff("the reply was cut off mid-stream")
    return litellm.stream_chunk_builder(chunks, messages=arguments["messages"])


def _result(model: str, response: Any) -> Json:
    choice = response.choices[0]
    message = choice.message.model_dump(exclude_none=True)
    # litellm moves thinking out of a whole reply but not a streamed one, and watching must not change a run.
    if thinking := _THINKING.match(message.get("content") or ""):
        message |= {"reasoning_content": thinking[2], "content": message["content"][thinking.end() :]}
    if not any((message.get("provider_specific_fields") or {}).values()):
        message.pop("provider_specific_fields", None)
    counts = getattr(response, "usage", None)
    usage = None
    if counts and counts.total_tokens:
        usage = {"prompt_tokens": counts.prompt_tokens, "completion_tokens": counts.completion_tokens}
    listed = _listing(model)
    cost = None
    if usage and "input_cost_per_token" in listed:
        cost = sum(load_litellm().cost_per_token(model=model, usage_object=counts, **usage))
    window = listed.get("max_input_tokens")
    return {"message": message, "finish_reason": choice.finish_reason, "usage": usage, "cost": cost, "window": window}


def _listing(model: str) -> Json:
    """The model's entry in litellm's price list. Its own look-ups price some unknown models at zero."""
    prices = load_litellm().model_cost
    provider, _, bare = model.partition("/")
    listed: Json = prices.get(model) or prices.get(bare) or {}
    return listed if model in prices or listed.get("litellm_provider", "").startswith(provider) else {}


def _takes_schema(model: str) -> bool:
    listed = _listing(model)
    return bool(listed.get("supports_response_schema")) if listed else model.startswith(("openai/", "hosted_vllm/"))


def _diagnose(error: BaseException, arguments: Json) -> tuple[str, bool]:
    """The cause in plain words, and whether it may pass."""
    text = re.sub(r"^(litellm\.\w+: |\w+(Error|Exception)(: | - ))+", "", str(error))
    text = re.split(r"\nTraceback| Original exception:", text)[0].strip()
    status = getattr(error, "status_code", None)
    causes = causes_of(error)
    if isinstance(error, CutOff):
        return text, True
    keyless = re.search(r"missing .*(credentials|api[ _]key)|api_key client option", text, re.IGNORECASE)
    if keyless or (status in (401, 403) and "api_key" not in arguments):
        names = load_litellm().validate_environment(model=arguments["model"])["missing_keys"]
        if names or keyless:
            return f"no API key. Set {' or '.join(names)} in the environment or in .env" if names else text, False
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes):
        requests = (getattr(cause, "_request", None) for cause in reversed(causes))  # httpx's property raises if unset
        address = next((sent.url.netloc.decode() for sent in requests if sent), arguments.get("api_base"))
        return f"the connection to {address} was refused. Is the server running?", False
    if not isinstance(status, int):
        return text or type(error).__name__, False
    return f"HTTP {status}: {text}", status in _RETRIED_STATUSES or status >= 500


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    if not (value := headers.get("retry-after")):
        return None
    from email.utils import parsedate_to_datetime

    try:
        seconds = float(value) if value[0].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
    return max(seconds, 0)
