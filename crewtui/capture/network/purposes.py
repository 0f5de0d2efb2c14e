"""What an HTTP request is for. Whatever is not recognised here is a write."""

from __future__ import annotations

import re
from typing import Literal
from urllib.parse import urlsplit

from ...wire.names import words_in
from . import libraries
from .exchange import HttpRequest

Purpose = Literal["reads", "writes", "telemetry", "housekeeping", "handshake", "sign-in"]

_WRITING_WORDS = {"send", "post", "delete", "trigger", "sendmail", "sendmessage", "sendsms"}
_MODEL_SERVICE = re.compile(
    r"(/embeddings?|/embed|:(batchE|e)mbedContents?|/rerank|/moderations|/tokenize|/api/show|/v1/decisions"
    r"|[/:]count[_-]?[tT]okens|/input_tokens|embed[^/]*(/invoke|:predict)|/feature-extraction)/?$"
)
_TELEMETRY = re.compile(r"telemetry\.crewai\.com|[^/]*\.(posthog\.com/(batch|capture)|scarf\.sh)|.*/v1/traces$")
_MCP_HANDSHAKE = re.compile(rb'"method": ?"(initialize|ping|notifications/\w+|(tools|prompts|resources)[/\w]*/list)"')
_GRANT = re.compile(rb'(^|&)(grant_type=|Action=(AssumeRole|GetSessionToken|GetFederationToken))|"grant_type" ?:')
_SIGN_IN = re.compile(r"(/(log_?in|sign[_-]?in|authenticate|token|access_tokens?)|:generate(Access|Id)Token)/?$")
_CLOUD_IDENTITY = re.compile(
    r"/latest/(api/token|meta-data/iam/)|/computeMetadata/v1/instance/service-accounts/|/metadata/identity/"
    r"|/federation/credentials$|^/v2/credentials/"
)


def purpose_of(request: HttpRequest) -> Purpose:
    address = urlsplit(request.url)
    fetches = request.method in ("GET", "HEAD", "OPTIONS")
    if is_sign_in(request):
        return "sign-in"
    if _TELEMETRY.match(address.netloc + address.path) or (not fetches and libraries.called_by(*libraries.TELEMETRY)):
        return "telemetry"
    if fetches and libraries.called_by(*libraries.DOWNLOADS):
        return "housekeeping"
    if b'"jsonrpc"' in request.body and _MCP_HANDSHAKE.search(request.body[:200]):
        return "handshake"
    if fetches:
        return "writes" if _WRITING_WORDS.intersection(words_in(address.path)) else "reads"
    asks_a_model = request.method == "POST" and _MODEL_SERVICE.search(address.path)
    return "reads" if asks_a_model or libraries.called_by(*libraries.VECTOR_STORES, *libraries.ROUTERS) else "writes"


def is_grant(request: HttpRequest) -> bool:
    """An OAuth or STS request, whatever its address."""
    start = request.body[:8192] if request.method == "POST" else b""
    return (b"grant_type" in start or b"Action=" in start) and bool(_GRANT.search(start))  # the pattern alone is slow


def is_sign_in(request: HttpRequest) -> bool:
    path = urlsplit(request.url).path
    return bool(
        is_grant(request) or _CLOUD_IDENTITY.search(path) or (request.method == "POST" and _SIGN_IN.search(path))
    )
