"""A run's spans as nested HTML. It is put together by hand, since a template takes too long for 100,000 spans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ..runs.costs import is_paid_for
from ..runs.run import Run, Span
from ..runs.span_text import as_text, messages_kept, request_text, result_text
from ..wire.protocol import Json
from . import words
from .figures import mark, source_of
from .findings import Finding
from .html_texts import PageTexts
from .listing import SpanListing
from .origins import FRAMEWORK, labelled_messages
from .totals import Totals


class Timeline:
    def __init__(self, run: Run, found: list[Finding], texts: PageTexts) -> None:
        self._run, self._texts = run, texts
        self._listing = SpanListing(run).read()
        self._flagged = {span for finding in found for span in (finding.span, *finding.span.ancestors())}
        self._last_calls: dict[int | None, Span] = {}  # by parent, its latest model call
        self._results: dict[int | None, list[str]] = {}  # by parent, the results from that call on
        self._read: dict[tuple[str, str | None], str] = {}  # texts by kind and stored value, which many spans may share
        self._usage: dict[Span, Totals] = defaultdict(Totals)
        for call in filter(is_paid_for, (span for span in run.spans if span.kind == "model")):
            for span in (call, *call.ancestors()):
                self._usage[span].add(call)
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
        self._last_calls.pop(parent_id, None)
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
        if usage := self._usage.get(span):
            figures += [words.tokens(usage.tokens), words.money(usage.cost)]
        title = f"{mark(span)} {self._texts.label(span.label)}"
        return f"<b{style and f' class={style}'}>{title}</b> <small>{' · '.join(filter(None, figures))}</small>"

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
        messages, last = request["messages"], self._last_calls.get(call.parent_id)
        known = messages_kept(last.request["messages"], messages) if last else 0
        self._last_calls[call.parent_id] = call
        results = self._results.pop(call.parent_id, [])  # some frameworks wrap these in a message of their own
        if last and known:
            is_all_above = _only_continues(messages[known:], last, results[1:])
            then = f"its reply and the {words.count(len(results) - 1, 'result')} above." if is_all_above else "then:"
            self._parts.append(
                f'<p class="muted">The {words.count(known, "message")} of the call before, and {then}</p>'
            )
            if is_all_above:
                return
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


def _only_continues(added: list[Json], last_call: Span, results: list[str]) -> bool:
    """Whether the added messages are exactly the last call's reply, and then these results of its tool calls."""
    reply = last_call.result["message"] if last_call.result else {}
    is_reply = all(added[0].get(key) == reply.get(key) for key in ("role", "content", "tool_calls"))
    return is_reply and [(each["role"], each.get("content")) for each in added[1:]] == [("tool", r) for r in results]
