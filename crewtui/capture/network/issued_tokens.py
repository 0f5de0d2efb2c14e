"""Tokens and cookies that a server hands out.

A recording holds a placeholder for each, and a replay gives that to the program. When a live request needs the real
one, the request that got it is made again.
"""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from ...wire.secrets import is_credential, is_credential_name
from ...wire.secrets.marks import ISSUED
from ...wire.secrets.names import SHORTEST
from .. import environment, scopes, spans
from ..overrides import overrides
from .compression import decoder
from .exchange import Headers, HttpRequest, header, with_true_length, without

_PLACEHOLDER = re.compile(ISSUED + "[0-9a-f]{16}")
_FIELD = re.compile(r'"(\w+)"\s*:\s*"([^"]+)"|<(\w+)>([^<]+)</|(?:^|&)(\w+)=([^&\s]+)')
_TOKEN_NAME = re.compile(r"(token|jwt|AccessKeyId|session_?(id)?)$", re.IGNORECASE)
_COOKIE = re.compile(r'\s*([^=;]+)="?([^;"]*)')


@dataclass
class _Issued:
    name: str
    request: HttpRequest | None  # None if making it again would repeat a write
    owner: str | None  # a stamp of the credentials that it was given for; None if those are missing today
    real: str | None = None
    anywhere: bool = True  # the program may copy it into an address or a body; otherwise it is only a cookie


_issued = scopes.per_run(dict[str, _Issued])  # by placeholder
_renewing = threading.RLock()


def take_out(
    request: HttpRequest | None, owner: str | None, headers: Headers, text: str = ""
) -> tuple[Headers, str, dict[str, str]]:
    """A live response with placeholders in it, and the name of each. `text` is given only for a sign-in."""
    names: dict[str, str] = {}
    for name, value, is_cookie in _handed_out(headers, text):
        placeholder = ISSUED + os.urandom(8).hex()
        anywhere = not is_cookie or "srf" in name.lower() or is_credential_name(name)
        _issued()[placeholder], names[placeholder] = _Issued(name, request, owner, value, anywhere), name
        if anywhere or is_credential(name, value):
            spans.hide(value)
        headers = [(key, old.replace(value, placeholder) if _hands_out(key, old) else old) for key, old in headers]
        text = text.replace(value, placeholder) if anywhere else text
    return headers, text, names


def expect(request: HttpRequest | None, owner: str | None, names: dict[str, str]) -> None:
    """The program is being served these placeholders."""
    _issued().update({placeholder: _Issued(name, request, owner) for placeholder, name in names.items()})


def as_recorded(request: HttpRequest) -> HttpRequest:
    """The request as it would be in a replay, with placeholders for the real values."""
    sent = _all_of(request) if _issued() else ""
    for placeholder, each in reversed(list(_issued().items())):
        if each.real and (each.real in sent or (each.anywhere and quote(each.real, safe="") in sent)):
            request = _swapped(request, each.real, placeholder, each.anywhere)
            request = _swapped(request, quote(each.real, safe=""), placeholder, each.anywhere)
    return request


def owners(text: str) -> list[str | None]:
    return [_issued()[found].owner for found in _PLACEHOLDER.findall(text) if found in _issued()]


def without_placeholders(text: str) -> str:
    """Which of several tokens from one place is used makes no difference to a match."""
    return _PLACEHOLDER.sub("[issued]", text)


def awaited_in(request: HttpRequest) -> list[str]:
    found = _PLACEHOLDER.findall(_all_of(request)) if _issued() else []
    return [placeholder for placeholder in dict.fromkeys(found) if placeholder in _issued()]


def ready_to_send(request: HttpRequest) -> HttpRequest:
    """The request with real values for its placeholders. This may sign in, so it blocks."""
    if overrides.recording:  # a service has been served nothing
        return request
    awaited = awaited_in(request)
    signed_with = _PLACEHOLDER.search(header(request.headers, "authorization").partition("Credential=")[2])
    for placeholder in awaited:
        if real := _real(_issued()[placeholder]):
            request = _swapped(request, placeholder, real, anywhere=True, quoted=quote(real, safe=""))
        else:
            request = _without_cookie(request, placeholder)
    request = with_true_length(request)
    environment.require_real_keys(_all_of(request))
    return _signed_again(request, _issued()[signed_with[0]]) if signed_with and awaited else request


def _real(wanted: _Issued) -> str | None:
    with _renewing:
        if wanted.real is None and wanted.request:
            headers, text = _fetch(ready_to_send(wanted.request))
            values = {name: value for name, value, _ in _handed_out(headers, text)}
            for each in _siblings(wanted):
                each.real = values.get(each.name)
                spans.hide(each.real)
        return wanted.real


def _siblings(one: _Issued) -> list[_Issued]:
    return [each for each in list(_issued().values()) if each.request is one.request]


def _fetch(request: HttpRequest) -> tuple[Headers, str]:
    """The program's own client may have been closed by now, or belong to another event loop."""
    import ssl
    import urllib.request

    context = ssl.create_default_context()
    if certifi := sys.modules.get("certifi"):
        context.load_verify_locations(certifi.where())
    opener = urllib.request.OpenerDirector()  # with no handler for redirects, whose cookies would be lost
    for handler in urllib.request.ProxyHandler(), urllib.request.HTTPHandler(), urllib.request.HTTPSHandler(0, context):
        opener.add_handler(handler)
    sent = dict(without(request.headers, "transfer-encoding"))
    again = urllib.request.Request(request.url, request.body or None, sent, method=request.method)
    with opener.open(again, timeout=60) as response:
        headers, body = response.getheaders(), response.read()
    return headers, (decoder(headers) or bytes)(body).decode(errors="replace")


def _signed_again(request: HttpRequest, key: _Issued) -> HttpRequest:
    """AWS signs with the secret key, so swapping the placeholders is not enough."""
    from importlib import import_module

    auth, real = import_module("botocore.auth"), {each.name.lower(): each.real for each in _siblings(key)}
    region, service = header(request.headers, "authorization").split("/")[2:4]
    keys = import_module("botocore.credentials").Credentials(
        key.real, real["secretaccesskey"], real.get("sessiontoken") or real.get("token")
    )
    unsigned = dict(without(request.headers, "authorization"))
    aws = import_module("botocore.awsrequest").AWSRequest(request.method, request.url, unsigned, request.body)
    (auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth)(keys, service, region).add_auth(aws)
    return replace(request, headers=list(aws.headers.items()))


def _handed_out(headers: Headers, text: str) -> Iterator[tuple[str, str, bool]]:
    """The name and value of each, and whether it is a cookie."""
    fields = (filter(None, groups) for groups in _FIELD.findall(text))
    found = [(name, value, False) for name, value in fields if _TOKEN_NAME.search(name) or is_credential_name(name)]
    if re.fullmatch(r"[\w.=+/-]{20,}", text):
        found.append(("token", text, False))
    for key, value in headers:
        if key.lower() == "set-cookie" and (cookie := _COOKIE.match(value)):
            found.append((cookie[1], cookie[2], True))
        elif _hands_out(key, value):
            found.append((key, value.removeprefix("Bearer "), False))
    return (each for each in found if len(each[1]) >= SHORTEST)


def _hands_out(key: str, value: str) -> bool:
    return key.lower() == "set-cookie" or ("authenticate" not in key.lower() and is_credential_name(key))


def _swapped(request: HttpRequest, old: str, new: str, anywhere: bool, quoted: str = "") -> HttpRequest:
    headers = [
        (key, value.replace(old, new) if anywhere or key.lower() == "cookie" else value)
        for key, value in request.headers
    ]
    if not anywhere:
        return replace(request, headers=headers)
    is_form = "x-www-form-urlencoded" in header(headers, "content-type")
    body = request.body.replace(old.encode(), (quoted if quoted and is_form else new).encode())
    return HttpRequest(request.method, request.url.replace(old, quoted or new), headers, body)


def _without_cookie(request: HttpRequest, placeholder: str) -> HttpRequest:
    """Most cookies that come with a write only balance load or count visits, so the request goes without."""
    cookies = "; ".join(each for each in header(request.headers, "cookie").split("; ") if placeholder not in each)
    request = replace(request, headers=without(request.headers, "cookie") + [("Cookie", cookies)] * bool(cookies))
    if placeholder in _all_of(request):
        raise environment.MissingKeyError(
            f"This request needs {_issued()[placeholder].name}, which was not stored and can't be fetched again."
        )
    return request


def _all_of(request: HttpRequest) -> str:
    return "\n".join([request.url, *(value for _, value in request.headers), request.body.decode("latin-1")])
