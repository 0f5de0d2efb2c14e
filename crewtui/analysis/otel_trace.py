"""A run as a trace of OpenTelemetry's SDK. Its ids follow from the run, so each export gives the same spans."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from typing import cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from ..runs.result import final_result
from ..runs.run import Run, Span
from ..runs.span_text import error_text
from ..version import __version__
from ..wire.protocol import Json
from .findings import Finding, findings
from .genai import SpanAttributes, span_name

_OUTERMOST = cast(Context, {})  # a context with no span in it
_LIMITS = ("attributes", "events", "span_attributes", "event_attributes", "attribute_length", "span_attribute_length")


class _RunIds(IdGenerator):
    def __init__(self, run: Run) -> None:
        # Not the run's number, which is taken in every project and changes when a recording is imported.
        self._seed = repr((run.created, [(span.kind, span.started) for span in run.spans[:3]]))
        self._given = run.trace_id
        self.span_number = 0

    def generate_trace_id(self) -> int:
        return int(self._given or "0", 16) or int.from_bytes(self._hash("trace")[:16])

    def generate_span_id(self) -> int:
        return int.from_bytes(self._hash(self.span_number)[:8])

    def _hash(self, part: object) -> bytes:
        return hashlib.sha256(f"{self._seed} {part}".encode()).digest()


class RunTrace:
    def __init__(self, run: Run, hide: Callable[[str], str]) -> None:
        """`hide` takes the secrets out of a text."""
        self._run, self._ids = run, _RunIds(run)
        # Protobuf refuses a lone surrogate.
        self._hide: Callable[[str], str] = lambda text: hide(text).encode(errors="replace").decode()
        self._attributes = SpanAttributes(self._hide)
        self._tracer = _tracer(self._ids, self._hide(run.title))
        self._last_moment = max((span.ended or span.started or 0 for span in run.spans), default=0)
        self._findings: dict[Span, list[Finding]] = {}
        for finding in findings(run):
            self._findings.setdefault(finding.span, []).append(finding)
        self.id = f"{self._ids.generate_trace_id():032x}"

    def spans(self) -> Iterator[ReadableSpan]:
        """Each before its children. A run with several outermost spans gets one more, to hold them."""
        run, parents = self._run, dict[int | None, Context]()
        if len(run.children.get(None, [])) != 1:
            attributes = {"openinference.span.kind": "CHAIN", "output.value": self._hide(final_result(run)["raw"])}
            root = self._start(0, run.label or run.title, _OUTERMOST, attributes, 0)
            parents[None] = trace.set_span_in_context(root, _OUTERMOST)
            yield self._end(root, self._last_moment, run.error)
        for span in run.spans:
            parent = parents.get(span.parent_id, _OUTERMOST)
            started = self._last_moment if span.started is None else span.started
            kind = trace.SpanKind.CLIENT if span.kind in ("model", "request") else trace.SpanKind.INTERNAL
            made = self._start(span.id, span_name(span), parent, self._attributes.of(span), started, kind)
            ended = self._last_moment if span.ended is None else span.ended
            for finding in self._findings.get(span, ()):
                told = {"code": finding.code, "message": self._hide(finding.message), "advice": finding.advice}
                made.add_event("crewtui.finding", told, self._nanoseconds(ended))
            if span.children:
                parents[span.id] = trace.set_span_in_context(made, _OUTERMOST)
            cut_short = {"type": "Unfinished", "message": f"the run was {run.status} before this had ended"}
            yield self._end(made, ended, cut_short if span.exited is None else span.error)

    def _start(
        self,
        number: int,
        name: str,
        parent: Context,
        attributes: Json,
        seconds: float,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> trace.Span:
        run, self._ids.span_number = self._run, number
        if parent is _OUTERMOST:
            attributes |= {"crewtui.run.id": run.id, "crewtui.run.status": run.status}
            attributes |= {"crewtui.run.label": self._hide(run.label)} if run.label else {}
            attributes |= {"crewtui.run.replays": run.plan.base} if run.plan.base else {}
        return self._tracer.start_span(
            self._hide(name), parent, kind, attributes, start_time=self._nanoseconds(seconds)
        )

    def _end(self, made: trace.Span, seconds: float, error: Json | None) -> ReadableSpan:
        if error:
            made.set_attribute("error.type", self._hide(error["type"]))
            made.set_status(trace.StatusCode.ERROR, self._hide(error_text(error, frames=True)))
        made.end(self._nanoseconds(seconds))
        return cast(ReadableSpan, made)

    def _nanoseconds(self, seconds: float) -> int:
        return round(self._run.created * 1e9) + round(seconds * 1e9)


def _tracer(ids: IdGenerator, service: str) -> trace.Tracer:
    """The settings that thin out a service's own telemetry don't apply to an export that the user has asked for."""
    # The SDK would draw a new instance id each time, and a store may then keep both exports.
    resource = Resource.create({"service.instance.id": f"{ids.generate_trace_id():032x}"})
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": service}))
    limits = SpanLimits(**{f"max_{name}": SpanLimits.UNSET for name in _LIMITS})
    switch = os.environ.pop("OTEL_SDK_DISABLED", None)
    try:
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=ids, span_limits=limits)
        return provider.get_tracer("crewtui", __version__)
    finally:
        os.environ.update({} if switch is None else {"OTEL_SDK_DISABLED": switch})
