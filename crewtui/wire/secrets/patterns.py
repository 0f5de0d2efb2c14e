"""Finding secrets by what they look like, or by what stands before them.

This runs on every message. So a pattern is tried only if the text holds its cue, it begins with that cue, which `re`
finds quickly, and none of them can go over a long text more than a few times.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Container, Iterator

from .marks import ISSUED
from .names import ADDRESS, SHORTEST, is_credential, is_worth_hiding, looks_generated, sort_of

Place = tuple[int, int]  # where a secret begins and ends

_compiled = functools.cache(re.compile)

# Well-known keys: how each begins, and the pattern of the rest.
_KEYS = {
    "sk-": r"[\w-]{16,}",
    **dict.fromkeys(["sk_", "rk_"], r"(?:live_|test_|(?=\w{32}))\w{10,}"),
    **dict.fromkeys(["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "whsec_", "lsv2_"], r"\w{20,}"),
    **dict.fromkeys(["hf_", "gsk_", "npm_", "r8_", "xai-", "pplx-", "fc-"], r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(["glpat-", "tvly-", "nvapi-", "xapp-", "pypi-AgE"], r"[\w-]{20,}"),
    **dict.fromkeys(["AKIA", "ASIA"], r"[A-Z0-9]{16}(?![\w+/])"),
    "xox": r"[a-z]-[\w-]{10,}",
    "AIza": r"[\w-]{30,40}(?![\w+/-])",
    "ya29.": r"[\w-]{20,}",
    "SG.": r"[\w-]{16,32}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*",
}
# These name a secret without being part of it. It is the pattern's first group.
_BREAK = r"(?:\s|\\{1,4}[nr]){1,40}"
_PASSWORD = r"['\"]?((?![$<{%\[])(?=[^\s'\"<]{0,99}\d)[^\s'\"\\<]{6,99})"  # with a digit, unlike one in a manual
_AFTER = {
    "PRIVATE KEY-----": rf"{_BREAK}((?:[\w+/=]{{16,}}{_BREAK})+(?:[\w+/=]{{1,15}}(?={_BREAK}-----))?)",
    "hooks.slack.com/": r"\w+/\w+/\w+/(\w{16,})",
    "/api/webhooks/": r"\d+/([\w-]{30,})",
    "/IncomingWebhook/": r"(\w{32})",
    "sig=": r"(?<=[?&]sig=)([\w%+/]{20,})",
    "curl ": rf"(?:.{{0,200}}? )?(?:-u|--user) ['\"]?[^\s:]{{1,99}}:{_PASSWORD}",
    "mysql": rf"\w{{0,5}} (?:.{{0,99}}? )?-p{_PASSWORD}",
    **dict.fromkeys(["sshpass -p ", "PASSWORD '", "IDENTIFIED BY '", "<password>"], _PASSWORD),
    "/bot": r"\d{6,12}:([\w-]{30,})",
}
_USER_IN_ADDRESS = r"://([^\s/:\"'\\?#]{0,256})(?::([^\s/\"\\?]{1,256}))?@(?=[\w\[])"
_TEMPLATE = r"(?i)[$%]?[{<\[(].*|\$[A-Z_]+|%s|[*x.]+|(?:your|my)?[_-]?(?:pass(?:word)?|pwd|token)"

# The rest are matched in lower case. JSON may have been put inside JSON, so a quote may follow backslashes.
_QUOTE = r"(?:\\{0,7}[\"'])"
_SCHEME = r"(?:(?:bearer|basic|token|bot|api-?key|key) )?"
_VALUE = rf"(?:{_QUOTE}{_SCHEME}([^\s\"'\\]{{6,}})|{_SCHEME}([^\s\"'\\&,;<>(){{}}\[\]`]{{6,}}))"
_SETTING = rf"([\w-]{{0,24}})(?:{_QUOTE}? {{0,3}}(?:=>|[:=]|(?<=[\"']),) {{0,3}}|( )){_VALUE}"
_SETTING_CUES = {
    "key": r"key(?<=[a-z_?&-]key)",  # data is full of fields that are called just `key`
    **{cue: cue for cue in ("pass", "pwd", "secret", "token", "authorization")},
}
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_BEARER = r"bearer ([\w.~+/-]{8,}=*)"
_COOKIES = rf"cookie{_QUOTE}?[:,] ?{_QUOTE}?([\w.-]{{1,99}}=[^\s;\"'\\]*(?:; ?[\w.-]{{1,99}}=[^\s;\"'\\]*){{0,99}})"
_CUES = (*_KEYS, *_AFTER, "@")
_LOWER_CUES = (*(cue for cue in _SETTING_CUES if cue != "key"), "bearer ", "cookie")


def places(text: str, plain_secrets: Container[str] = ()) -> list[Place]:
    """`plain_secrets` are passwords that are ordinary words. They are found only after a name such as `password`."""
    lowered = (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()  # of the same length
    found: list[Place] = []
    for start in [start for start in _KEYS if start in text]:
        found += (key.span() for key in _key_pattern(start).finditer(text) if looks_generated(key[0][len(start) :]))
    for cue in [cue for cue in _AFTER if cue in text]:
        found += (each.span(1) for each in _compiled(re.escape(cue) + _AFTER[cue]).finditer(text))
    for cue in [cue for cue in _SETTING_CUES if cue in lowered]:
        found += _settings(text, lowered, _SETTING_CUES[cue], plain_secrets)
    if "@" in text:
        found += _passwords_in_addresses(text)
    if "bearer " in lowered:
        tokens = (_without_full_stop(text, each.span(1)) for each in _compiled(_BEARER).finditer(lowered))
        found += (place for place in tokens if looks_generated(text[slice(*place)]))
    if "cookie" in lowered:
        found += (
            place for each in _compiled(_COOKIES).finditer(lowered) for place in cookie_values(text, *each.span(1))
        )
    return [(start, end) for start, end in found if ISSUED not in text[start:end]]


def has_cue(json_line: str) -> bool:
    """Whether `places` might find something in a text of this JSON. No credential's name has the word `tokens`."""
    if any(map(json_line.__contains__, _CUES)):
        return True
    lowered = json_line.lower().replace("tokens", "")
    return any(map(lowered.__contains__, _LOWER_CUES)) or (
        "key" in lowered and lowered.count("key") > lowered.count('"key"')
    )


def cookie_values(text: str, start: int, end: int) -> Iterator[Place]:
    for each in _compiled(r"([\w.-]{1,99})=([^;]*)").finditer(text, start, end):
        if each[1].lower() not in ("path", "domain") and is_worth_hiding(each[2]) and looks_generated(each[2]):
            yield each.span(2)


@functools.cache
def _key_pattern(start: str) -> re.Pattern[str]:
    """A key begins a word, or follows an escape such as \\n or %20."""
    cue = re.escape(start)
    return re.compile(rf"{cue}(?:(?<![\w-]{cue})|(?<=\\[nrt]{cue})|(?<=%[23][0-9A-F]{cue})){_KEYS[start]}", re.ASCII)


def _passwords_in_addresses(text: str) -> Iterator[Place]:
    for found in _compiled(_USER_IN_ADDRESS).finditer(text):
        user, password = found.groups()
        if password and not re.fullmatch(_TEMPLATE, password):
            yield found.span(2)
        elif len(user) >= 20 and "@" not in user and not re.fullmatch(_TEMPLATE, user) and looks_generated(user):
            yield found.span(1)  # a token in place of a user's name


def _settings(text: str, lowered: str, cue: str, plain_secrets: Container[str]) -> Iterator[Place]:
    """Values as in `password=…`, `"api_key": "…"`, `Authorization: Basic …` and `--token …`."""
    for found in _compiled(cue + _SETTING).finditer(lowered):
        before = text[max(found.start() - 40, 0) : found.end(1)]
        name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
        if found[2] and not name.startswith("--"):
            continue
        start, end = found.span(3) if found[3] else _without_full_stop(text, found.span(4))
        value, is_code = text[start:end], not found[3] and text[end : end + 1] in ("(", "[")
        is_in_query = name == "key" and before[-4:-3] in ("?", "&")
        if value in plain_secrets or (not is_code and _is_secret_setting(name, value, is_in_query)):
            yield start, end


def _is_secret_setting(name: str, value: str, is_in_query: bool) -> bool:
    """Stricter than for a variable, since this may be prose or code that only speaks of a password."""
    sort = sort_of(name)
    if sort not in ("password", "credential") and not (is_in_query and len(value) >= 16):
        return False
    if len(value) < SHORTEST or re.fullmatch(_TEMPLATE, value) or re.match(ADDRESS, value):
        return False
    is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    is_long = len(value) >= 12 and looks_generated(value) and not re.search(r"[_.]", value)
    is_likely = is_long or (is_mixed and (sort == "password" or looks_generated(value)))
    return bool(is_likely) and is_credential(name, value)


def _without_full_stop(text: str, place: Place) -> Place:
    start, end = place
    return start, start + len(text[start:end].rstrip("."))
