"""The secrets that a credential holds, and the forms in which each may turn up."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

from . import patterns
from .names import ADDRESS, is_credential, is_worth_hiding, looks_generated

_SCHEME = r"(?i)(bearer|basic|token|bot|api-?key|key) +"
_SIGNED = r"(AWS4-[\w-]+|OAuth|Digest) \w+="
_COOKIES = r"[\w.-]{1,99}=[^=\s;][^\s;]*(?:; ?[\w.-]{1,99}=[^\s;]*)*;?"


def secrets_of_setting(name: str, value: str) -> list[str]:
    """Whatever its name, a value may hold some, as DATABASE_URL holds a password."""
    by_shape = [value[start:end] for start, end in patterns.places(value)]
    found = [*by_shape, *map(unquote, by_shape), *(secrets_of_credential(value) if is_credential(name, value) else ())]
    return [secret for secret in dict.fromkeys(found) if is_worth_hiding(secret)]


def secrets_of_credential(value: str) -> list[str]:
    """The secrets in a credential, which may be a whole header, or an address whose path is the secret."""
    return [secret for secret in dict.fromkeys(_parts(value.strip())) if is_worth_hiding(secret)]


def named_texts(data: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string or whole number in some inputs or arguments, with its field's name, or the option before it."""
    if isinstance(data, str):
        option = re.fullmatch(r"([\w-]{1,99})=(.+)", data)
        yield from [(name, data), *([(option[1], option[2])] if option else [])]
    elif type(data) is int:
        yield name, str(data)
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from named_texts(value, str(key))
    elif isinstance(data, (list, tuple)):
        for before, value in zip(["", *data], data, strict=False):
            is_option_value = str(before).startswith("-") and "=" not in str(before) and not str(value).startswith("--")
            yield from named_texts(value, str(before) if is_option_value else name)


def forms_of(secret: str) -> list[str]:
    """The forms that a secret may take: plain, escaped for JSON, Python, HTML or a URL, and in base64."""
    data = secret.encode(errors="replace")
    forms = [secret, *_base64_forms(data)]
    if not re.fullmatch(r"[\w.-]*", secret, re.ASCII):
        forms += [secret.replace("/", "\\/"), secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")]
        in_urls = [quote(data), quote(data, safe=""), quote_plus(data), quote(data, safe="!#$%&'()*+,/:;=?@[]")]
        forms += [*in_urls, quote(in_urls[1]), re.sub(r"%..", lambda escape: escape[0].lower(), in_urls[1])]
        escaped = [secret]
        for _ in range(3):  # as in a printed list that holds JSON that holds JSON
            escaped = list(dict.fromkeys(form for text in escaped for form in _escaped_once(text)))
            forms += escaped
    return list(dict.fromkeys(forms))


def _escaped_once(text: str) -> list[str]:
    """For JSON, and for Python between either kind of quotes."""
    return [
        json.dumps(text)[1:-1],
        json.dumps(text, ensure_ascii=False)[1:-1],
        repr(text)[1:-1],
        repr(f'{text}"')[1:-2],
    ]


def _base64_forms(data: bytes) -> Iterator[str]:
    """A secret's base64 at each of the three offsets that it can have in a longer text.

    The characters that also depend on its neighbours are left out.
    """
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + data).decode()[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
        yield from (encoded, encoded.replace("+", "-").replace("/", "_"))


def _parts(value: str) -> Iterator[str]:
    if scheme := re.match(_SCHEME, value):
        value = value[scheme.end() :]
        if scheme[1].lower() == "basic":
            with contextlib.suppress(ValueError):
                user, _, password = base64.b64decode(value).decode().partition(":")
                yield password if is_worth_hiding(password) or not looks_generated(user) else user
    if re.match(ADDRESS, value):
        if pieces := [piece for piece in re.split(r"[/?&=]", value)[3:] if piece]:
            generated = [piece for piece in pieces if len(piece) >= 10 and looks_generated(piece)]
            yield from generated or [value.partition("://")[2]]
    elif re.match(_SIGNED, value):  # its signature is new each time, and good for nothing else
        yield from re.findall(r'(?:Credential=|oauth_token="|oauth_consumer_key=")([^"/,]+)', value)
    elif re.fullmatch(_COOKIES, value):
        yield from (value[start:end] for start, end in patterns.cookie_values(value, 0, len(value)))
        if "; " not in value:  # it may as well be a password with an equals sign in it
            yield value
    else:
        yield value
        if "\n" not in value:  # such as several keys in one variable
            yield from (piece for piece in re.split(r"[,:; ]", value) if len(piece) >= 12 and looks_generated(piece))
