"""A run as one HTML page that needs nothing else, and runs no script."""

from __future__ import annotations

from pathlib import Path

import jinja2

from ..runs.result import final_result
from ..runs.run import Run, Span
from ..runs.span_text import as_text, error_text, request_text, result_text
from . import words
from .figures import mark, source_of
from .findings import findings
from .listing import SpanListing
from .origins import PromptPart, labelled_messages
from .report import summary
from .totals import usage_of


def render_page(run: Run) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.inert(value) if type(value) is str else value,
    )
    template = environment.from_string(Path(__file__).with_name("html_page.html").read_text("utf-8"))
    found = findings(run)
    shown: dict[int | None, list[object]] = {}

    def new_messages(call: Span) -> tuple[int, list[tuple[str, list[PromptPart]]]]:
        """Each turn of a loop shows only what it adds."""
        messages, earlier = call.request["messages"], shown.get(call.parent_id, [])
        known = len(earlier) if len(earlier) < len(messages) and messages[: len(earlier)] == earlier else 0
        shown[call.parent_id] = messages
        return known, labelled_messages(call, start=known)

    return template.render(
        run=run,
        summary=summary(run),
        result=final_result(run)["raw"],
        findings=found,
        flagged={span for finding in found for span in (finding.span, *finding.span.ancestors())},
        words=words,
        **{
            function.__name__: function
            for function in (as_text, error_text, mark, request_text, result_text, source_of)
        },
        listing=SpanListing(run).read(),
        usage_of=usage_of,
        new_messages=new_messages,
    )
