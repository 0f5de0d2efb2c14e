"""Colours named by meaning, and drawing a line of text. Text is never parsed as markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from ..analysis.words import inert

# Text and its look: words from `Palette`, such as "bold warn". After an @ comes the action that a click performs.
Piece = tuple[str, str]

THEMES = [
    Theme(
        "crewtui-dark",
        primary="#6cb2ff",
        secondary="#c3a1ff",
        accent="#5ad4c6",
        success="#7bd88f",
        warning="#f2bd5b",
        error="#ff7a7a",
        foreground="#d9dee7",
        background="#14171f",
        surface="#1b202b",
        panel="#232a38",
    ),
    Theme(
        "crewtui-light",
        primary="#0b62c4",
        secondary="#7b3fc9",
        accent="#00796f",
        success="#1d7a35",
        warning="#9a5b00",
        error="#c62828",
        foreground="#222833",
        background="#fbfaf7",
        surface="#f2f0ea",
        panel="#e6e4dc",
        dark=False,
    ),
]


class Palette:
    def __init__(self, theme: Theme, variables: dict[str, str]) -> None:
        def colour(name: str) -> Color:
            return Color.parse(variables[name])

        ink, paper = colour("foreground"), colour("background")
        roles = {"primary": "primary", "edit": "secondary", "accent": "accent"}
        roles |= {"good": "success", "warn": "warning", "bad": "error"}
        # Textual's own themes mean their raw colours for backgrounds.
        prefix = "" if theme in THEMES else "text-"
        self._styles = {word: Style(color=colour(prefix + name).rich_color) for word, name in roles.items()}
        tints = {"cursor": ("primary", 0.28), "rest": ("foreground", 0.09), "added": ("success", 0.2)}
        tints |= {"removed": ("error", 0.2), "match": ("warning", 0.35)}
        if ink.ansi is None and paper.ansi is None:
            self._styles["muted"] = Style(color=paper.blend(ink, 0.68).rich_color)
            self._styles["faint"] = Style(color=paper.blend(ink, 0.46).rich_color)
            for word, (name, share) in tints.items():
                self._styles[word] = Style(bgcolor=paper.blend(colour(name), share).rich_color)
        else:  # the terminal's own colours can't be mixed
            self._styles |= dict.fromkeys(["muted", "faint"], Style(dim=True))
            self._styles |= {word: Style(reverse=word != "rest", underline=word == "rest") for word in tints}
        self._styles |= {word: Style.parse(word) for word in ("bold", "italic", "strike", "underline", "reverse")}

    def __call__(self, look: str) -> Style:
        if look not in self._styles:
            words, _, action = look.partition("@")
            style = sum((self._styles[word] for word in words.split()), Style())
            self._styles[look] = style + Style.from_meta({"act": action}) if action else style
        return self._styles[look]

    def line(self, left: Sequence[Piece], right: Sequence[Piece], width: int, base: Style) -> Strip:
        """`left`, cut short if need be, with `right` against the far edge. If both don't fit, `right` gets half."""
        left = _fitted(left, width)
        if right:
            right = _fitted(right, max(width // 2, width - _cells(left) - 1))
            room = width - _cells(right) - 1
            left = left if _cells(left) <= room else _fitted(left, room)
        gap = (" " * (width - _cells(left) - _cells(right)), "")
        return Strip([Segment(text, base + self(look)) for text, look in (*left, gap, *right) if text], width)


def _cells(pieces: Iterable[Piece]) -> int:
    return sum(cell_len(text) for text, _ in pieces)


def _fitted(pieces: Iterable[Piece], width: int) -> list[Piece]:
    fitted: list[Piece] = []
    for text, look in pieces:
        text = inert(text[: width * 4 + 4]).replace("\n", " ").replace("\t", " ")
        if (cells := cell_len(text)) > width:
            return [*fitted, (shortened(text, width), look)]
        fitted.append((text, look))
        width -= cells
    return fitted


def shortened(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return f"{set_cell_size(text, width - 1)}…" if width > 0 else ""
