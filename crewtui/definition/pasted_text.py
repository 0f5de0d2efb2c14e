"""Undoing what typing, or pasting from a chat or a web page, does to a file. Lines keep their numbers."""

from __future__ import annotations

import re
import unicodedata

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_FENCED = re.compile(r"\A(\ufeff?\s*)```\w*(.*)^```\s*\Z", re.DOTALL | re.MULTILINE)
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
# A line, and then the tabs before a `key: value`, with a look at the indentation of the key that follows.
_STRAY_TAB = re.compile(r"^(?P<above> *)(?P<opener>\w.*\n)\t+(?=\w+: +\S.*\n(?P<below> +)\w)", re.MULTILINE)


def repaired(text: str) -> str:
    """The text without a Markdown fence, no-break spaces, indenting tabs or CRs.

    Use it only if the file won't parse.
    """
    text = re.sub(r"\r\n?", "\n", text)
    text = _FENCED.sub(r"\1\2", text).replace(_NO_BREAK_SPACE, " ")
    if re.search(r"^ +[^\s#]", text, re.MULTILINE):
        return _STRAY_TAB.sub(_like_its_neighbours, text)
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text)


def _like_its_neighbours(found: re.Match[str]) -> str:
    """In a file of spaces, a tab's width would be a guess, unless the lines around it leave only one choice."""
    above, below = len(found["above"]), len(found["below"])
    is_settled = above < below if found["opener"].rstrip().endswith(":") else above == below
    return found["above"] + found["opener"] + found["below"] if is_settled else found[0]


def keyword(text: object) -> str:
    """One of a fixed set of words, whatever its case, width or final full stop."""
    return unicodedata.normalize("NFKC", str(text)).strip().removesuffix(".").lower()
