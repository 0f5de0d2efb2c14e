"""The credentials in an HTTP request: hidden from the journal, left out of the match, and compared by a keyed hash."""

from __future__ import annotations

import base64
import functools
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, unquote_plus, urlsplit

from ...wire.secrets import is_credential
from ...wire.secrets.names import SHORTEST, sort_of
from .. import spans
from .exchange import HttpRequest, header

LEFT_OUT = "[credential]"
# The parts of a signature that differ each time, although the same key signs the same request.
_OF_A_SIGNATURE = re.compile(
    r"(x-(amz|goog)-(date|signature|security-token|credential)|oauth_(nonce|timestamp|signature)|signature|sig)$", re.I
)
_SIGNED = re.compile(r"[?&](signature|sig)=", re.I)
_SIGNER = re.compile(r'Credential=(\w+)|(?:oauth_token|oauth_consumer_key|username)="([^"]*)"')
_JWT = re.compile(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]*")
_JSON_FIELD = re.compile(r'"([\w-]{1,64})"(\s*:\s*)"([^"\\]*)"')
_PARAMETER = re.compile(r"(?<![^&])([^&=]+)=([^&]*)")


@dataclass(frozen=True)
class Separated:
    url: str
    body: bytes
    credentials: list[str]


def separate(request: HttpRequest, in_body: bool = True) -> Separated:
    """Take the credentials out of a request, and have each of them hidden."""
    found: list[str] = []

    def take(name: str, value: str) -> bool:
        if _OF_A_SIGNATURE.match(name) or (name.lower() == "timestamp" and _SIGNED.search(request.url)):
            if name.lower().endswith(("token", "sig")):
                spans.hide(value)
            return True
        if is_one := counts_as_one(name, value):
            spans.hide(value)
            found.append(_lasting_part(value))
        return is_one

    def parameter(match: re.Match[str]) -> str:
        return f"{match[1]}={LEFT_OUT}" if take(unquote_plus(match[1]), unquote_plus(match[2])) else match[0]

    def field(match: re.Match[str]) -> str:
        is_taken = not _OF_A_SIGNATURE.match(match[1]) and take(match[1], match[3])
        return f'"{match[1]}"{match[2]}"{LEFT_OUT}"' if is_taken else match[0]

    for name, value in request.headers:
        if _may_name_one(name):
            take(name, value)
    address = urlsplit(request.url)
    user, _, host = address.netloc.rpartition("@")
    take("password", unquote(user.partition(":")[2] or user))
    url = address._replace(netloc=host, query=_PARAMETER.sub(parameter, address.query), fragment="").geturl()
    body, form = request.body, header(request.headers, "content-type")
    if in_body and body[:1] in (b"{", b"["):
        body = _JSON_FIELD.sub(field, body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    elif in_body and "x-www-form-urlencoded" in form and re.fullmatch(rb"[!-~]*", body):
        body = _PARAMETER.sub(parameter, body.decode()).encode()
    return Separated(url, body, sorted(found))


@functools.lru_cache(maxsize=1024)
def _may_name_one(name: str) -> bool:
    return bool(sort_of(name) or _OF_A_SIGNATURE.match(name) or name.lower() == "timestamp")


def counts_as_one(name: str, value: str) -> bool:
    """A short value, as in `token=ETH`, says what is asked and not who is asking."""
    return len(value) >= SHORTEST and is_credential(name, value)


def with_claims(text: str) -> str:
    """The text, with what each JWT in it says."""
    with suppress(ValueError):
        return " ".join([text, *(str(base64.urlsafe_b64decode(claims + "==")) for claims in _JWT.findall(text))])
    return text


def _lasting_part(credential: str) -> str:
    """Who signs, without the moment of signing."""
    if signers := _SIGNER.findall(credential):
        return " ".join(key or name for key, name in signers if not key.startswith("ASIA"))  # ASIA keys are temporary
    if token := _JWT.search(credential):
        with suppress(ValueError):
            claims = json.loads(base64.urlsafe_b64decode(token[1] + "=="))
            return str({name: claims[name] for name in sorted(claims.keys() - {"iat", "exp", "nbf", "jti"})})
    return credential
