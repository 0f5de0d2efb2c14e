"""Sending spans to a collector, as OTLP over HTTP. Each batch is sent at once, so no queue can drop one."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from logging.handlers import BufferingHandler
from urllib.parse import urlsplit

import requests
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult

from ..analysis import words
from ..runs.errors import DebuggerError

_BATCH_SPANS, _BATCH_CHARACTERS = 512, 1_000_000  # collectors commonly refuse a request of over 4 MB


class NotSent(Exception):
    """The collector did not take every span."""


def endpoint_for(url: str) -> str:
    """Where the traces go: to this URL, or else to where the standard variables point."""
    endpoint = url or _from_variables() or "http://localhost:4318"
    try:
        parts = urlsplit(endpoint)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise DebuggerError(f"{endpoint!r} is not an http:// or https:// address. A run's id goes before --otlp.")
    is_complete = "trace" in parts.path if url else os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if is_complete:
        return endpoint
    return parts._replace(path=f"{parts.path.rstrip('/')}/v1/traces").geturl()


def send(spans: Iterable[ReadableSpan], endpoint: str) -> int:
    """Returns how many were sent."""
    replies: list[requests.Response] = []
    log, complaints = logging.getLogger("opentelemetry"), BufferingHandler(100)  # how the SDK says what went wrong
    log.addHandler(complaints)
    try:
        with requests.Session() as session:
            session.hooks["response"].append(lambda reply, **_: replies.append(reply))
            exporter, sent = _exporter(endpoint, session), 0
            for batch in _batches(spans):
                replies.clear()
                try:
                    went = exporter.export(batch) is SpanExportResult.SUCCESS
                except requests.RequestException as error:  # older SDKs let these through
                    raise NotSent(f"{error}.") from None
                if problem := _problem(went, replies[-1] if replies else None, complaints.buffer):
                    raise NotSent(f"{problem}." + (f" It had taken {words.count(sent, 'span')}." if sent else ""))
                sent += len(batch)
            return sent
    finally:
        log.removeHandler(complaints)


def _from_variables() -> str:
    names = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    return next(filter(None, map(os.environ.get, names)), "").strip()


def _exporter(endpoint: str, session: requests.Session) -> OTLPSpanExporter:
    """The headers in the variables hold the key of the collector that those name, so no other host gets them."""
    if (named := _from_variables()) and urlsplit(named).hostname != urlsplit(endpoint).hostname:
        for name in ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS"):
            os.environ.pop(name, None)
    try:
        return OTLPSpanExporter(endpoint, session=session)
    except ValueError as error:
        raise DebuggerError(f"an OTEL_EXPORTER_OTLP_* variable is wrong: {error}.") from None


def _batches(spans: Iterable[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    batch, size = list[ReadableSpan](), 0
    for span in spans:
        added = sum(len(value) for value in (span.attributes or {}).values() if isinstance(value, str))
        if batch and (len(batch) == _BATCH_SPANS or size + added > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(span)
        size += added
    yield batch


def _problem(went: bool, reply: requests.Response | None, complaints: list[logging.LogRecord]) -> str:
    """The SDK also takes a redirect, a web page or a partial refusal for a success."""
    if reply is None:
        said = words.preview(complaints[0].getMessage(), 400).rstrip(".") if complaints else "it gave no answer"
        return "it refused the connection" if "refused" in said else said
    if not went or reply.status_code >= 300:
        return f"it answered {reply.status_code} {reply.reason}"
    if "html" in reply.headers.get("Content-Type", "") or reply.request.method != "POST":
        return "it answered with a web page, as no collector does"
    with suppress(DecodeError):
        if (partly := ExportTraceServiceResponse.FromString(reply.content).partial_success).rejected_spans:
            return f"it rejected {words.count(partly.rejected_spans, 'span')}: {words.preview(partly.error_message)}"
    return ""
