"""A prompt by message and part, and which call of its task it is."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..runs.run import Span
from ..runs.span_text import estimated_tokens
from .origins import FRAMEWORK, PromptPart, labelled_messages
from .typed_text import TYPED

_OWN_SECTION_FROM = 400  # characters of the framework's text; less only introduces the part that follows
_CLOSING = re.compile(r"[^\w\s#]*\s*")


@dataclass
class PromptSection:
    """A message or a part of one, with the framework's words around it."""

    origin: str
    pieces: list[PromptPart] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return sum(estimated_tokens(piece.text) for piece in self.pieces)

    @property
    def opening(self) -> str:
        """Its own text, without what introduces it."""
        return next((piece.text for piece in self.pieces if piece.origin == self.origin), "")

    @property
    def is_edited(self) -> bool:
        return any(piece.origin == TYPED for piece in self.pieces)


def prompt_outline(call: Span) -> list[tuple[str, list[PromptSection]]]:
    """Each message's role and sections. Joined, their pieces are the message exactly."""
    return [(role, _sections(parts)) for role, parts in labelled_messages(call)]


def _sections(parts: list[PromptPart]) -> list[PromptSection]:
    sections: list[PromptSection] = []
    lead: list[PromptPart] = []
    for part in parts:
        if part.origin == FRAMEWORK and sections and not lead and (closing := _CLOSING.match(part.text)):
            sections[-1].pieces.append(PromptPart(FRAMEWORK, closing[0]))
            part = PromptPart(FRAMEWORK, part.text[closing.end() :])
        goes_on = not lead and sections and sections[-1].pieces[-1].origin == TYPED
        if part.origin == FRAMEWORK and len(part.text) < _OWN_SECTION_FROM:
            lead += [part] if part.text else []
        elif sections and not lead and (part.origin == TYPED or (goes_on and part.origin == sections[-1].origin)):
            sections[-1].pieces.append(part)
        else:
            sections.append(PromptSection(part.origin, [*lead, part]))
            lead = []
    sections = sections or [PromptSection(FRAMEWORK)]
    sections[-1].pieces += lead
    return sections
