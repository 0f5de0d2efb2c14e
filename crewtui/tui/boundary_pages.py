"""What the inspector says about a request, a change to a file, or a load or save of stored state."""

from __future__ import annotations

from collections.abc import Iterator

from ..runs.run import Span
from ..runs.span_text import as_text
from .document import GAP, Block, heading, paragraph, rendered

_VIA = {"http": "HTTP request", "smtp": "mail", "process": "command", "sql": "SQL statement", "socket": "connection"}
CHANGES = {"append": "append to", "write": "write", "delete": "delete", "move": "move"}


def request_page(span: Span, raw: bool) -> Iterator[Block]:
    request = span.request
    if span.kind == "request":
        is_write = span.info.get("writes") or (span.started is None and span.info.get("effect") != "reads")
        yield heading(_VIA[request["via"]], "writes" if is_write else "reads")
        yield paragraph(request["action"], "bold", 2)
        yield from _section("body", request["body"], raw)
    elif span.kind == "disk":
        yield heading(f"{CHANGES[request['how']]} a file")
        yield paragraph(request["path"], "bold", 2)
        yield from _section("to" if request["how"] == "move" else "text", request["content"], raw=True)
    else:
        yield heading(f"{request['how']} stored state", span.name)
        yield rendered(as_text(request["data"]), raw)


def result_page(span: Span, raw: bool) -> Iterator[Block]:
    """The Result tab of such a span, once it has ended without an error."""
    result, was_made = span.result, span.source == "live"
    if result is None and span.info.get("stand_in"):
        yield paragraph("It was not made. The program was told that it succeeded.", "muted")
    elif span.kind == "disk":
        yield paragraph("The file was changed." if was_made else "The file was left as it is.", "muted")
    elif span.kind == "state" and span.request["how"] == "save":
        yield paragraph("It was stored." if was_made else "It was not stored again.", "muted")
    elif result is None:
        yield paragraph("Nothing came back.", "faint")
    elif span.kind == "request":
        yield paragraph(result["status"], "bad" if span.observed.get("failed") else "good")
        yield rendered(result["text"], raw)
    else:
        yield rendered(as_text(result), raw)


def _section(title: str, text: str, raw: bool) -> list[Block]:
    return [GAP, heading(title), rendered(text, raw)] if text else []
