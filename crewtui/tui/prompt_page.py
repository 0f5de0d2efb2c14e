"""What the inspector says about a model's prompt. A long one opens as an outline, with a row for each part."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis import words
from ..analysis.origins import FRAMEWORK, PromptPart
from ..analysis.prompt_outline import PromptSection, prompt_outline
from ..analysis.tool_names import OwnNames
from ..analysis.typed_text import TYPED
from ..runs.edits import which_call
from ..runs.run import Span
from ..runs.span_text import as_text, estimated_tokens
from .document import EDITED, GAP, Block, heading, paragraph, section
from .paint import Piece
from .view import View

_LONG_PROMPT = 1_000  # tokens


def prompt_page(view: View, call: Span) -> Iterator[Block]:
    request, messages, own_names = call.request, prompt_outline(call), OwnNames.near(call)
    schemas = as_text(request["tools"]) if request["tools"] else ""
    schema_tokens = estimated_tokens(" ".join(schemas.split()))
    guess = sum(part.tokens for _, parts in messages for part in parts) + schema_tokens
    is_long = guess > _LONG_PROMPT and not view.raw
    counted = call.prompt_tokens if call.done_by(view.moment) else None
    size = f"{counted:,}" if counted else f"~{guess:,}"
    size = f"{size} of {window:,} tokens" if (window := _window(call)) else f"{size} tokens"
    yield heading(call.name, call.agent or "", "bold", EDITED if call.edited else ("", ""))
    yield paragraph(" · ".join(filter(None, [which_call(call), size])), "muted")
    for role, parts in messages:
        yield from _outlined(role, parts, own_names) if is_long else _inline(role, parts, own_names, view.raw)
    if not (is_long or view.raw):
        yield from [GAP, Block([("Dim italics", "muted italic"), (" are the framework's own words.", "faint")])]
    extras = [
        (words.count(len(request["tools"]), "tool"), schema_tokens, map(own_names, call.tool_names), schemas),
        ("parameters", 0, request["params"], as_text(request["params"]) if request["params"] else ""),
    ]
    for title, tokens, names, text in [extra for extra in extras if extra[-1]]:
        yield from [] if is_long else [GAP]
        yield from [section(title, tokens, ", ".join(names), folded=is_long), Block([(text, "")], "json", indent=2)]


def _inline(role: str, parts: list[PromptSection], own_names: OwnNames, raw: bool) -> Iterator[Block]:
    pieces: list[Piece] = []
    for part in parts:
        labelled = raw or part.origin == FRAMEWORK
        for piece in part.pieces:
            if not labelled and piece.origin == part.origin:
                pieces, labelled = [*pieces, (f"‹{own_names(part.origin)}›", "accent"), (" ", "")], True
            pieces.append((piece.text, "") if raw else _piece(piece, own_names))
    yield from [GAP, section(role, sum(part.tokens for part in parts), parts[0].opening), Block(pieces, indent=2)]


def _outlined(role: str, parts: list[PromptSection], own_names: OwnNames) -> Iterator[Block]:
    depth = int(len(parts) > 1)
    if depth:
        yield section(role, sum(part.tokens for part in parts))
    for part in parts:
        title = own_names(part.origin) if depth or role == "tool" else role
        look, mark = "accent" if depth else "bold primary", (" ✎" * part.is_edited, "edit")
        yield section(title, part.tokens, own_names(part.opening[:1000]), look, mark, depth, not part.is_edited)
        yield Block(_trimmed([_piece(piece, own_names) for piece in part.pieces]), indent=2 + 2 * depth)


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    """Without the blank lines that part it from its neighbours."""
    filled = [index for index, (text, _) in enumerate(pieces) if text.strip()]
    pieces = pieces[filled[0] : filled[-1] + 1] if filled else []
    pieces[:1] = [(text.lstrip("\n"), look) for text, look in pieces[:1]]
    pieces[-1:] = [(text.rstrip(), look) for text, look in pieces[-1:]]
    return pieces


def _piece(part: PromptPart, own_names: OwnNames) -> Piece:
    text = own_names(part.text) if part.origin == "model" else part.text
    return text, {FRAMEWORK: "muted italic", TYPED: "edit underline"}.get(part.origin, "")


def _window(call: Span) -> int | None:
    """A model's window comes with its replies, so a call that hasn't been made takes it from an earlier one."""
    recent = (span for span in reversed(call.run.spans[max(call.id - 200, 0) : call.id]) if span.name == call.name)
    answered = next((span for span in recent if span.kind == "model" and span.prompt_tokens), None)
    return answered.result.get("window") if answered and answered.result else None
