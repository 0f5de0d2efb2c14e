"""Telling a credential by its name: a variable's, a header's, a query parameter's, a setting's or an option's.

The patterns are compiled when first used, since every command imports this.
"""

from __future__ import annotations

import functools
import re
from typing import Literal

from .marks import ISSUED, MARK_START

SHORTEST = 6  # characters; hiding anything shorter would garble ordinary text
ADDRESS = r"[a-z][a-z0-9+.-]{0,30}://"

Sensitivity = Literal["password", "credential", "perhaps", ""]

# These are matched against a name's words, in lower case and with spaces between them.
_NOT_SECRET = (
    r"\b(page|next|continuation|sync|cursor|pagination|max|min|stop|eos|bos|pad|per|request) token\b"
    r"|\b(sort|order|group|partition|primary|foreign|row|cache|idempotency|object|public|issue|socket|project) key\b"
    r"|\b(file|path|dir|folder|name|user|username|type|mode|method|limit|count|length|size|budget|usage|ttl|expiry"
    r"|timeout|prefix|field|env|var|host|port|domain|region|scopes?|provider|version|enabled|sock|rate|model"
    r"|email|symbol|(?<=key )header)$"
)
_SORTS: dict[Sensitivity, str] = {
    "password": r"password|passwd|passphrase|\b((db|pg|smtp|mail|ssh)?(pass|pwd)|passcode|pw)$",
    "credential": (
        r"(secret|token|\b(credentials?|creds|pat|auth|authorization|bearer|jwt|cookies?|appid))$|webhook( ur[il])?$"
        r"|\b(api|access|account|app|auth|master|private|secret|license|signing|encryption|subscription) ?keys?\b"
    ),
    "perhaps": r"(secret|token|webhook)\b|\b(keys?|pass|pwd|pat|auth|credentials?|sig(nature)?|salt|session ?id)\b",
}
_FILE = r"(?:~|\.{0,2}|[A-Za-z]:)[/\\].*\.[a-z][a-z0-9]{1,4}"
_WORD = r"[A-Z]?[a-z]{1,14}|[A-Z]{1,14}"
_PART_OF_NAME = rf"(?:{_WORD})(?:\d{{0,2}}|20\d\d)|\d{{1,4}}[A-Za-z]?|20\d{{6}}|"
_UNPRONOUNCEABLE = r"(?i)[b-df-hj-np-tv-xz]{6}"
_STAND_IN = (
    r"(?i)(?:(?:not?|none|needed|required|used|lm|studio|api|key|token|secret|dummy|your|my|here|local)[ _-]?){2,6}"
)


def is_credential_name(name: str) -> bool:
    """Whether the name alone says so. `key` and `S3_KEY` don't, so prefer `is_credential` where there is a value."""
    return sort_of(name) in ("password", "credential")


def is_credential(name: str, value: object) -> bool:
    """Whether this setting says who is calling, rather than what is asked. It may still be too plain to hide."""
    if not (isinstance(value, str) and value and (sort := sort_of(name))):
        return False
    if re.match(ADDRESS, value):
        return "webhook" in name.lower()
    if sort == "perhaps":
        return looks_generated(value) and not _is_path(value)
    if sort == "password":
        is_shells_folder = name == "PWD" and value.startswith("/")
        return not (is_shells_folder or _is_path(value))
    is_sentence = value.count(" ") > 1 and not re.search(r"[=\n]", value)
    return not (is_sentence or _is_path(value) or (value.isdigit() and len(value) < 8))


@functools.lru_cache(maxsize=4096)
def sort_of(name: str) -> Sensitivity:
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if re.search(_NOT_SECRET, words):
        return ""
    return next((sort for sort, pattern in _SORTS.items() if re.search(pattern, words)), "")


def is_worth_hiding(value: str) -> bool:
    """Stand-ins such as `ollama` or `not-needed` are ordinary words, and hiding those everywhere garbles results."""
    is_word = len(value) < 12 and re.fullmatch(_WORD, value) and not re.search(_UNPRONOUNCEABLE, value)
    is_round_number = value.isdigit() and value.endswith("000")
    is_plain = (
        value.startswith(MARK_START.strip())
        or ISSUED in value
        or is_word
        or is_round_number
        or re.fullmatch(_STAND_IN, value)
    )
    return len(value) >= SHORTEST and len(set(value)) > 2 and not is_plain


def looks_generated(value: str) -> bool:
    """Whether it is neither prose, a number, nor a name made of words and short numbers, like reports/2026-q3.csv."""
    if " " in value or not value.isascii() or (value.isdigit() and len(value) < 12):
        return False
    if not (parts := re.split(r"[-_./:\\]+", value))[1:]:
        return not re.fullmatch(rf"{_WORD}|[a-z]{{2,14}}(?:[A-Z][a-z]{{1,14}}){{1,3}}", value) or _is_gibberish(value)
    return _is_gibberish(value) or not all(re.fullmatch(_PART_OF_NAME, part) for part in parts)


def _is_gibberish(value: str) -> bool:
    return bool(re.search(_UNPRONOUNCEABLE, value))


def _is_path(value: str) -> bool:
    """A key may begin with a slash too."""
    is_folder = value.startswith(("./", "../", "~/", "/home/", "/Users/", "/tmp/", "/var/", "/etc/", "/run/", "/opt/"))
    is_plain_path = re.fullmatch(r"(/[\w.-]+){2,}/?", value) and not looks_generated(value)
    return bool(is_folder or is_plain_path or re.fullmatch(_FILE, value))
