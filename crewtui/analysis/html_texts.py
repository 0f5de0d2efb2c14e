"""The texts of an HTML page. Each is written out once, and wherever it comes again the page refers back to it."""

from __future__ import annotations

import html
import json
import re
from collections import deque
from collections.abc import Callable, Iterable

from markdown_it import MarkdownIt

from . import words

_SHORTEST_SHARED = 32  # characters; a reference to a shorter text would be longer than the text
_LONG, _RECENT = 200, 12  # characters, and texts
_LONGEST_MARKDOWN = 200_000
_MAY_BE_MARKDOWN = re.compile(r"[*_`#|>\[~]|^\s*(?:[-+]|\d+[.)])\s|^(?:---|===)", re.MULTILINE)
_TAG = re.compile(r"<[^>]*>")


class _SafeMarkdown(MarkdownIt):
    """HTML stays text, a picture becomes a link, and a link leads only to the web or to mail."""

    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        self.disable("image")

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


class PageTexts:
    def __init__(self, hide: Callable[[str], str]) -> None:
        """`hide` takes the secrets out of a text. It sees each text whole, before escaping could disguise one."""
        self._hide = hide
        self._markdown = _SafeMarkdown()
        self._written: dict[str, str] = {}  # by text, what stands for it from now on
        self._recent: deque[str] = deque(maxlen=_RECENT)  # long texts, which a brief or a prompt may soon quote
        self._labels: dict[str, str] = {}

    def label(self, text: str) -> str:
        """A name or a sentence, written out each time."""
        if text not in self._labels:
            self._labels[text] = html.escape(self._clean(text))
        return self._labels[text]

    def exact(self, text: str, holding: Iterable[str] = ()) -> str:
        """A text as it is. `holding` are texts that the page may have already, and that may be part of this one."""
        if (written := self._written.get(text)) is not None:
            return written
        if len(text) < _SHORTEST_SHARED:
            return self.label(text)
        quoted = [
            each for each in (*map(str.strip, holding), *self._recent) if _SHORTEST_SHARED <= len(each) <= len(text)
        ]
        return self._quoting(text, sorted(quoted, key=len, reverse=True))

    def _quoting(self, text: str, quoted: list[str]) -> str:
        known = next((each for each in quoted if each in text), None)
        if known is None or text.strip() in self._written or not self._can_split(text):
            return self._once(text)
        first, *rest = text.split(known)
        others = [each for each in quoted if each != known]
        return self._quoting(first, others) + "".join(
            [self._once(known) + self._quoting(part, others) for part in rest]
        )

    def rendered(self, text: str) -> str:
        """A text as Markdown."""
        text = text.strip()
        if text in self._written or len(text) > _LONGEST_MARKDOWN or not _MAY_BE_MARKDOWN.search(text):
            return self._once(text)
        source = self._clean(text)
        page = self._markdown.render(source)
        recipe = html.escape(json.dumps(_recipe(source, page), ensure_ascii=False, separators=(",", ":")))
        return f'<div class="md" id="{self._new_id(text)}" data-source="{recipe}">{page}</div>'

    def _once(self, text: str) -> str:
        if (written := self._written.get(text)) is not None:
            return written
        core = text.strip()
        if core not in self._written and len(core) < _SHORTEST_SHARED:
            return self.label(text)
        if core != text:
            before, _, after = text.partition(core)
            return f"{words.inert(before)}{self._once(core)}{words.inert(after)}"
        return f'<span id="{self._new_id(text)}">{html.escape(self._clean(text), quote=False)}</span>'

    def _new_id(self, text: str) -> str:
        name = f"t{len(self._written)}"
        self._written[text] = f'<a class="same" href="#{name}"></a>'
        if len(text) >= _LONG:
            self._recent.append(text)
        return name

    def _can_split(self, text: str) -> bool:
        """A secret that was cut in two would not be recognised."""
        return self._hide(text) == text

    def _clean(self, text: str) -> str:
        return words.inert(self._hide(text))


def _recipe(source: str, page: str) -> list[str | tuple[int, int]]:
    """How the page's script gets the source back: ranges of the rendered text, and the marks that stood between."""
    recipe: list[str | tuple[int, int]] = []
    read = shown = 0
    for between_tags in _TAG.split(page):
        for piece in html.unescape(between_tags).splitlines(keepends=True):
            line = piece.removesuffix("\n")
            if len(line) > 3 and (at := source.find(line, read)) >= 0:
                recipe += [source[read:at], (shown, shown + len(line))]
                read = at + len(line)
            shown += len(piece)
    return [part for part in [*recipe, source[read:]] if part]
