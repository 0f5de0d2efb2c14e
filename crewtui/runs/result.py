"""A run's inputs, and its result: what its Flow returned, or else the output of its last crew."""

from __future__ import annotations

from ..wire.protocol import Json
from .run import Run, Span


def result_span(run: Run) -> Span | None:
    """The Flow method or the crew that gave a finished run its result."""
    if run.status != "finished":
        return None
    # Of the crews, the one that began last. Unlike the last to end, it is the same in every replay.
    crew = next((span for span in reversed(run.crews) if _succeeded(span) and span.task is None), None)
    methods = [span for span in run.children.get(None, []) if span.kind == "flow" and _succeeded(span)]
    method = max(methods, key=lambda span: span.exited or 0, default=None)
    # A Flow that ends by saving or printing returns nothing, and its last crew says more than that.
    if method is None or method.result is None or (crew and method.done_by(crew.entered)):
        return crew
    return method


def final_result(run: Run) -> Json:
    span = result_span(run)
    if span is None:
        return {"raw": "", "json_dict": None}
    if span.kind == "crew":
        return dict(span.result)
    return dict(span.info.get("facts", {}).get("flow_result") or {"raw": str(span.result), "json_dict": None})


def _succeeded(span: Span) -> bool:
    return span.exited is not None and not span.failed


def run_inputs(run: Run) -> Json:
    """What its Flow or its first crew was kicked off with."""
    first = next((span for span in run.spans if span.traits.frame), None)
    given = first and (first.request.get("inputs") or first.info.get("facts", {}).get("inputs"))
    return dict(given or (run.crews and run.crews[0].request.get("inputs")) or run.plan.inputs)
