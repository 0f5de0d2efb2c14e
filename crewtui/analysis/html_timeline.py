"""A run's spans as nested HTML. It is put together by hand, since a template takes too long for 100,000 spans."""

from __future__ import annotations

from collections.abc import Callable

from ..runs.run import Run, Span
from ..runs.span_text import as_text, request_text, result_text
from . import words
from .figures import mark, source_of
from .findings import Finding
from .html_texts import PageTexts
from .listing import SpanListing
from .origins import FRAMEWORK, labelled_messages
from .totals import usage_of


class Timeline:
    def __init__(self, run: Run, found: list[Finding], texts: PageTexts) -> None:
        self._run, self._texts = run, texts
        self._listing = SpanListing(run).read()
        self._flagged = {span for finding in found for span in (finding.span, *finding.span.ancestors())}
        self._conversations: dict[int | None, list[object]] = {}  # by parent, the messages of its last model call
        self._results: dict[int | None, list[str]] = {}  # by parent, the results since that call
        self._read: dict[tuple[str, str | None], str] = {}  # texts by kind and stored value, which many spans may share
        self._parts: list[str] = []

    def html(self) -> str:
        self._add_children(None)
        return "".join(self._parts)

    def _add_children(self, parent_id: int | None) -> None:
        listing = self._listing
        for span in listing.children(parent_id, self._flagged):
            self._add(span)
        if listing.hidden_under[parent_id]:
            self._parts.append('<details><summary class="muted">Routine requests and file changes</summary>')
            for span in self._run.children[parent_id]:
                if span in listing.hidden and span not in self._flagged:
                    self._add(span)
            self._parts.append("</details>")
        self._conversations.pop(parent_id, None)
        self._results.pop(parent_id, None)

    def _add(self, span: Span) -> None:
        add, texts, traits, detail = self._parts.append, self._texts, span.traits, span.detail
        is_open = " open" if traits.frame or span in self._flagged else ""
        add(f'<details id="span-{span.id}"{is_open}><summary>{self._summary(span)}</summary>')
        for note in detail.info.get("notes", ()):
            add(f'<p class="warn">{texts.label(note)}</p>')
        result = "" if span.kind == "crew" else self._text(result_text, span, detail.outcome)
        # A task's output is shown first, so that it is rendered, and the reply that it came from refers to it.
        if result and traits.container:
            self._add_result(span, result)
        self._add_request(span)
        if span.id in self._run.children:
            self._add_children(span.id)
        if result and not traits.container:
            self._add_result(span, result)
        self._results.setdefault(span.parent_id, []).append(result)
        add("</details>\n")

    def _text(self, read: Callable[[Span], str], span: Span, stored: str | None) -> str:
        if (key := (span.kind, stored)) not in self._read:
            self._read[key] = read(span)
        return self._read[key]

    def _summary(self, span: Span) -> str:
        style = "bad" if span.failed else "warn" if span in self._flagged and span.kind != "crew" else ""
        figures = [self._texts.label(span.agent or ""), source_of(span)]
        if span.source == "live":
            figures.append(words.duration(span.seconds))
        if (span.kind == "model" or span.id in self._run.children) and (usage := usage_of(span)).calls:
            figures += [words.tokens(usage.tokens), words.money(usage.cost)]
        title = f"{mark(span)} {self._texts.label(span.label)}"
        return f'<b class="{style}">{title}</b> <small>{" · ".join(filter(None, figures))}</small>'

    def _add_request(self, span: Span) -> None:
        if span.kind == "model":
            self._add_prompt(span)
        elif span.kind == "task":
            self._add_section("Task", self._texts.exact(span.request["description"]))
            for passage in span.request["context"]:
                self._add_section(f"Context from {passage['task']}", self._texts.exact(passage["text"]))
        elif span.kind == "delegation":
            self._add_section("Brief", self._texts.exact(span.request["task"]))
            self._add_section("Context", self._texts.exact(span.request["context"]))
        elif (given := self._text(request_text, span, span.detail.request)) not in ("", "{}"):
            self._add_section("Given", self._texts.exact(given))

    def _add_prompt(self, call: Span) -> None:
        """Each turn of a loop shows only what it adds."""
        texts, request = self._texts, call.request
        messages, earlier = request["messages"], self._conversations.get(call.parent_id, [])
        known = len(earlier) if len(earlier) < len(messages) and messages[: len(earlier)] == earlier else 0
        self._conversations[call.parent_id] = messages
        results = self._results.pop(call.parent_id, [])  # some frameworks wrap these in a message of their own
        if known:
            self._parts.append(
                f'<p class="muted">The {words.count(known, "message")} of the call before, and then:</p>'
            )
        for role, parts in labelled_messages(call, start=known):
            shown = ""
            for part in parts:
                origin = 'class="muted"' if part.origin == FRAMEWORK else f'data-origin="{texts.label(part.origin)}"'
                shown += f"<span {origin}>{texts.exact(part.text, results)}</span>"
            self._add_section(role, shown)
        if request["tools"] and not known:
            title, schemas = words.count(len(request["tools"]), "tool"), texts.exact(as_text(request["tools"]))
            self._parts.append(f'<details><summary class="muted">{title}</summary><pre>{schemas}</pre></details>')

    def _add_result(self, span: Span, result: str) -> None:
        if span.traits.container and not span.failed:
            self._parts.append(f'<h3>Result</h3><div class="prose">{self._texts.rendered(result)}</div>')
            return
        parent = span.parent if span.kind == "model" else None
        answer = [self._text(result_text, parent, parent.detail.outcome)] if parent and parent.traits.container else []
        self._add_section("Error" if span.failed else "Result", self._texts.exact(result, answer))

    def _add_section(self, heading: str, shown: str) -> None:
        # A browser drops the first line break in a <pre>.
        self._parts.append(f"<h3>{self._texts.label(heading)}</h3><pre>\n{shown}</pre>")
