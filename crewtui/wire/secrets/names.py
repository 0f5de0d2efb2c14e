"""Telling a credential by its name: a variable's, a header's, a query parameter's, a setting's or an option's."""

from __future__ import annotations

import functools
import re

SHORTEST = 6  # characters; hiding anything shorter would garble ordinary text

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"\b(\w*(password|passwd|passphrase)|(db|pg|smtp|mail|ssh)?(pass|pwd)|passcode|pw)\b")
_CREDENTIAL = re.compile(
    r"\b(\w*(secret|token|webhook)|secrets|credentials?|creds|pat|auth|authorization|bearer|jwt|cookies?|appid"
    r"|(api|access|account|app|master|private|secret|license|signing|encryption|subscription) ?keys?)\b"
)
_PERHAPS = re.compile(r"\b(keys?|sig|signature|salt|dsn|session ?id)\b")
_NOT_SECRET = re.compile(
    r"^(old)?pwd$"  # the shell's folder
    r"|\b(page|next|continuation|sync|cursor|pagination|max|min|stop|eos|bos|pad|per|request|client) token\b"
    r"|\b(sort|order|group|partition|primary|foreign|row|cache|idempotency|object|public|project|issue|socket) key\b"
    r"|\b(file|path|dir|folder|name|user|username|type|mode|method|limit|count|length|size|budget|usage|ttl|expiry"
    r"|timeout|header|prefix|field|env|var|host|port|domain|region|scopes?|provider|version|enabled|sock|rate)$"
)
_SCHEME = re.compile(r"(?:bearer|basic|token|bot|key|api-?key) +", re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://")
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?(?:[/\\][\w .@-]+)+[/\\]?|[\w./-]+\.[a-z][a-z0-9]{1,6}")
_PLAIN_PART = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,4}|\d{1,8}[a-z]?|(?:[A-Z]?[a-z]{3,})+|")
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)
_ONE_WORD = re.compile(r"[A-Z]?[a-z]{1,13}|[A-Z]{1,13}")


def is_credential_name(name: str) -> bool:
    """Whether the name alone says so. `key` and `S3_KEY` don't, so prefer `is_credential` where there is a value."""
    return _sort_of(name) in ("password", "credential")


def is_credential(name: str, value: object) -> bool:
    """Whether this setting says who is calling, rather than what is asked. It may still be too plain to hide."""
    if not (isinstance(value, str) and value and (sort := _sort_of(name))):
        return False
    if sort == "password":
        return True
    if _ADDRESS.match(value):
        return "webhook" in name.lower() or (sort == "perhaps" and "@" in value)
    if sort == "perhaps":
        return not _is_readable(value)
    return not (value.isdigit() and len(value) < 9) and not (_PATH.fullmatch(value) and _is_readable(value))


def secret_in(name: str, value: object) -> str:
    """The text to hide wherever it appears, or nothing."""
    if not (isinstance(value, str) and is_credential(name, value)):
        return ""
    value = without_scheme(value)
    is_phrase = _sort_of(name) != "password" and not re.search(r"\d", value) and len(value) < 12
    return value if is_worth_hiding(value) and not (is_phrase and _is_readable(value)) else ""


def without_scheme(value: str) -> str:
    value = value.strip()
    return value[found.end() :] if (found := _SCHEME.match(value)) else value


def is_worth_hiding(value: str) -> bool:
    """Stand-ins such as `ollama` or `postgres` are ordinary words, and hiding those everywhere would garble results."""
    is_word = _ONE_WORD.fullmatch(value) and not _UNPRONOUNCEABLE.search(value)
    is_round_number = value.isdigit() and value.endswith("000")
    return len(value) >= SHORTEST and len(set(value)) > 2 and not is_word and not is_round_number


@functools.lru_cache(maxsize=4096)
def _sort_of(name: str) -> str:
    words = " ".join(_WORDS.findall(name)).lower()
    if _NOT_SECRET.search(words):
        return ""
    sorts = (("password", _PASSWORD), ("credential", _CREDENTIAL), ("perhaps", _PERHAPS))
    return next((sort for sort, pattern in sorts if pattern.search(words)), "")


def _is_readable(value: str) -> bool:
    """Whether it is made of words and short numbers, as reports/2026-q3.csv is."""
    parts = re.split(r"[\W_]+", value)
    return all(len(part) < 20 and _PLAIN_PART.fullmatch(part) and not _UNPRONOUNCEABLE.search(part) for part in parts)
