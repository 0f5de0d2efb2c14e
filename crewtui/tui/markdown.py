"""Markdown as lines of text. Apart from the rest because Rich's renderer is slow to import."""

from __future__ import annotations

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.text import Text
from rich.theme import Theme

from ..analysis.words import inert
from .paint import Palette

# A model's <tags> are shown, not dropped.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")
_LOOKS = {
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "table.header"], "bold primary"),
    **dict.fromkeys(["code", "code_block", "link", "link_url"], "accent"),
    **dict.fromkeys(["item.bullet", "item.number", "list", "block_quote", "hr", "table.border"], "muted"),
}


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(Text(self.text.plain.rstrip(), "markdown.code_block", overflow="fold"), (0, 0, 0, 2))


class _Markdown(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}


def markdown_lines(source: str, width: int, palette: Palette) -> list[Text]:
    theme = Theme({f"markdown.{name}": palette(look) for name, look in _LOOKS.items()})
    console = Console(width=width, theme=theme, color_system="truecolor", force_terminal=True)
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(inert(source))
    for token in (child for parent in markdown.parsed for child in parent.children or []):
        token.type = "hardbreak" if token.type == "softbreak" else token.type  # models mean their line ends
    lines = console.render_lines(markdown, pad=False)
    # Again, since an entity such as &#x202e; has been decoded by now.
    return [Text.assemble(*((inert(segment.text), segment.style or "") for segment in line)) for line in lines]
