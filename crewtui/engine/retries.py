"""The built-in engine's one retry policy, and a failed call's cause in plain words."""

from __future__ import annotations

import functools
import os
import random
import re
import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from ..capture import spans
from ..capture.environment import require_real_keys
from ..capture.model_calls.model_response import ModelError
from ..wire.errors import causes_of
from ..wire.protocol import Json
from ..wire.providers import Endpoint, endpoint_of, plain_address
from .attempt_threads import start_attempt

T = TypeVar("T")

FIRST_BACKOFF = 0.5
_RETRIED_STATUSES = frozenset({408, 409, 429})  # and every 5xx
_GEMINI_DELAY = re.compile(r"""retryDelay\W+([\d.]+)s""")


class CutOff(Exception):
    pass


def with_retries(
    model: str,
    arguments: Json,
    attempt: Callable[[float], T],
    timeout: float,
    retries: int,
    span: spans.OpenSpan,
    wait_for_turn: Callable[[], None],
) -> T:
    """`timeout` covers every attempt and pause. litellm's own is per read, so a slow reply would never trip it."""
    endpoint = endpoint_of(model, arguments, os.environ)
    require_real_keys(f"{arguments} {os.environ.get(endpoint.key_from or '')}")
    wait_for_turn()
    deadline = time.monotonic() + timeout
    for number in range(1, retries + 2):
        future = start_attempt(functools.partial(attempt, deadline))
        try:
            error = future.exception(deadline - time.monotonic())
        except TimeoutError:
            late = f"{model} gave no complete answer within its timeout of {timeout:g} s"
            raise ModelError(late + _source(endpoint.address, late)) from None
        if error is None:
            break
        address = _address_in(error, endpoint)
        cause, passing = _diagnose(error, endpoint, address)
        pause = _retry_after(error) or FIRST_BACKOFF * 2 ** (number - 1) * random.uniform(1, 1.25)
        if not passing or number > retries or time.monotonic() + pause >= deadline:
            attempts = f" (after {number} attempts)" if number > 1 else ""
            raise ModelError(f"{model}: {cause}{attempts}{_source(address, cause)}") from None
        span.note(f"attempt {number} failed, trying again in {pause:.1f} s: {cause}")
        time.sleep(pause)
        queued = time.monotonic()
        wait_for_turn()
        deadline += time.monotonic() - queued
    return future.result()


def _address_in(error: BaseException, endpoint: Endpoint) -> str | None:
    """litellm's own errors carry a made-up request, so the real one is sought in the errors behind them."""
    causes = (cause for cause in reversed(causes_of(error)) if not type(cause).__module__.startswith("litellm"))
    requests = (vars(cause).get("_request") or vars(cause).get("request") for cause in causes)
    return next((plain_address(str(sent.url)) for sent in requests if sent), endpoint.address)


def _source(address: str | None, message: str) -> str:
    return f" (from {address})" if address and address not in message else ""


def _diagnose(error: BaseException, endpoint: Endpoint, address: str | None) -> tuple[str, bool]:
    """The cause in plain words, and whether it may pass."""
    text = re.sub(r"^(litellm\.\w+: |\w+(Error|Exception)(: | - ))+", "", str(error))
    text = re.split(r"\nTraceback| Original exception:", text)[0].strip()
    status = getattr(error, "status_code", None)
    causes = causes_of(error)
    if isinstance(error, CutOff):
        return text, True
    keyless = re.search(r"missing .*(credentials|api[ _]key)|api_key client option", text, re.IGNORECASE)
    if keyless or (status in (401, 403) and endpoint.key_from is None and endpoint.needs_key):
        return f"no API key. Set {' or '.join(endpoint.key_variables)} in the environment or in .env", False
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes):
        return f"the connection to {urlsplit(address or '').netloc} was refused. Is the server running?", False
    if not isinstance(status, int):
        return text or type(error).__name__, False
    return f"HTTP {status}: {text}", status in _RETRIED_STATUSES or status >= 500


def _retry_after(error: BaseException) -> float | None:
    """The seconds that the provider has asked us to wait. Gemini says so in its error, and the others in a header."""
    from email.utils import parsedate_to_datetime

    responses = (vars(cause).get("response") for cause in reversed(causes_of(error)))
    offered = [
        getattr(error, "litellm_response_headers", None),
        *(getattr(each, "headers", None) for each in responses),
    ]
    headers = {name.lower(): value for each in offered for name, value in (each or {}).items()}
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(float(milliseconds) / 1000, 0)
        if value := headers.get("retry-after"):
            return max(
                float(value) if value[0].isdigit() else parsedate_to_datetime(value).timestamp() - time.time(), 0
            )
        return float(delay[1]) if (delay := _GEMINI_DELAY.search(str(error))) else None
    except ValueError:
        return None
