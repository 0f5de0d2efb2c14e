"""Undoing what typing, or pasting from a chat or a web page, does to a file. Lines keep their numbers."""

from __future__ import annotations

import re
import unicodedata

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_FENCED = re.compile(r"\A(\ufeff?\s*)```\w*(.*)^```\s*\Z", re.DOTALL | re.MULTILINE)
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)


def repaired(text: str) -> str:
    """Without a Markdown fence, no-break spaces or indenting tabs. Use it only on a file that fails to parse."""
    text = _FENCED.sub(r"\1\2", text).replace(_NO_BREAK_SPACE, " ")
    if re.search(r"^ +[^\s#]", text, re.MULTILINE):
        return text  # where tabs and spaces are mixed, the width of a tab would be a guess
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text)


def keyword(text: object) -> str:
    """One of a fixed set of words, whatever its case, width or final full stop."""
    return unicodedata.normalize("NFKC", str(text)).strip().removesuffix(".").lower()
