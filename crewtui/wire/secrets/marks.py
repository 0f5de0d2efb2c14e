"""The texts that stand in for a secret."""

from __future__ import annotations

import hashlib
import re

MARK_START = "[redacted "
MARK = re.compile(r"\[redacted [0-9a-f]{6}(?:[0-9a-f]{6})?\]")  # format 1 had six digits
BARE_MARK = "[redacted]"
# The program is given this, with a name after it, for a secret that is not known here. It must never be sent.
PLACEHOLDER_PREFIX = "crewtui-placeholder-for-"
LOST_SECRET = f"{PLACEHOLDER_PREFIX}a-recorded-secret"
# A recording has this, with digits after it, for a token or a cookie that a server handed out. It is no secret.
ISSUED = "crewtuiissued"


def mark_for(text: str, salt: str) -> str:
    """The mark that replaces a secret. It is salted, so that it can't be used to check a guess at a password."""
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6, key=salt.encode(), person=b"mark")
    return f"{MARK_START}{digest.hexdigest()}]"


def with_bare_marks(text: str) -> str:
    return MARK.sub(BARE_MARK, text)


def same_but_for_hiding(one: str, other: str) -> bool:
    """Whether two texts differ only in what is hidden. Runs of different formats don't hide the same things."""
    words, others = one.split(), other.split()
    pairs = zip(words, others, strict=False)
    return len(words) == len(others) and all(a == b or BARE_MARK in a or BARE_MARK in b for a, b in pairs)
