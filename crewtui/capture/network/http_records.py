"""How an HTTP request is matched, and how its response is stored and given back."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from ...wire.payloads import OutsideResult
from ...wire.protocol import Stamps
from .. import boundary, environment
from ..clock import signing
from ..generated_ids import GeneratedIds
from ..overrides import overrides
from . import compression, credentials, issued_tokens
from .exchange import Arriving, AsyncArriving, HttpRequest, header, whole
from .request_span import LARGEST_STORED, RequestSpan, as_text, shown

_MAY_PASS = (401, 403, 408, 429)  # like a 5xx, these say nothing lasting about the request
_PART_OF_THE_ADDRESS = ("x-amz-target", "soapaction", "range", "x-http-method-override")
_INCIDENTAL_HEADER = re.compile(
    r"accept-encoding|baggage|connection|cookie|expect|host|keep-alive|referer|te$|transfer-|content-|proxy-|mcp-"
    r"|x-stainless-|amz-sdk-|x-amz-(content|checksum|sdk|decoded|trailer|security)|x-goog-api-client|x-b3-|x-datadog-|newrelic"
    r"|.*(user-agent|nonce|signature|timestamp|trace|idempoten|request-?id|correlation|invocation|telemetry)"
    r"|(.*-)?(date|time|timeout|sign|spanid|retry)(-|$)"
)
_DEFAULT_PORT = re.compile(r"^(http://[^/]*):80(?=/|$)|^(https://[^/]*):443(?=/|$)")


class Described:
    """A request without its credentials, or anything else that differs between two runs of the same program."""

    def __init__(self, request: HttpRequest, repeatable: bool) -> None:
        self.request = request
        self.again = request if repeatable else None  # how to get its cookies and tokens anew
        recorded = issued_tokens.as_recorded(request)
        if recorded != request:
            credentials.separate(request, in_body=False)  # to hide the real values
        bare = credentials.separate(recorded)
        self._ids = GeneratedIds()
        url = self._lasting(_DEFAULT_PORT.sub(r"\1\2", bare.url))
        address = urlsplit(url)
        self.host, self.target = address.netloc, address.netloc + address.path.rstrip("/")
        selectors = (f"({name}: {value})" for name in _PART_OF_THE_ADDRESS if (value := header(request.headers, name)))
        self.action = " ".join([request.method, url, *selectors])
        self.body = self._lasting(_body_text(recorded, bare.body))
        self.owner = _owner(bare.credentials)
        self._headers = sorted(
            f"{key.lower()}: {issued_tokens.without_placeholders(GeneratedIds().neutralise(value))}"
            for key, value in recorded.headers
            if not _INCIDENTAL_HEADER.match(key.lower()) and not credentials.counts_as_one(key, value)
        )

    def call(self, reads: bool, unservable: bool = False) -> RequestSpan:
        headers = "\n".join(self._headers)
        sent = " ".join([self.request.url, *(value for _, value in self.request.headers)])
        signing.note_request(credentials.with_claims(sent), f"{self.action} {self.body} {headers}")
        stamps: Stamps = {} if self.owner is None else {"credential:its key": self.owner}
        if not environment.has_placeholder(headers):
            stamps["credential:its headers"] = boundary.credential_stamp(headers)
        return RequestSpan(
            "http",
            f"{self.request.method} {self.target}",
            self.action,
            self.body,
            effect="reads" if reads else "writes",
            target=self.target,
            host=self.host,
            stamps=stamps,
            unservable=unservable,
        )

    def stored(self, response: Arriving | AsyncArriving, body: bytes, is_sign_in: bool = False) -> OutsideResult | None:
        """None if it is too large, or can't be decoded."""
        decode = compression.decoder(response.headers) if body else None
        try:
            body = decode(body) if decode else body
        except Exception:  # each decompressor has an error of its own, which the program's client will raise
            return None
        if len(body) > LARGEST_STORED:
            return None
        text, codec = as_text(body)
        headers, bare, names = issued_tokens.take_out(self.again, self.owner, response.headers, text * is_sign_in)
        native = {"headers": headers, "reason": response.reason, "codec": codec, "decoded": bool(decode)}
        return {
            "status": str(response.status),
            "text": self._ids.neutralise_echoes(bare if is_sign_in else text),
            "native": native | {"issued": names},
        }

    def restored(self, result: OutsideResult | None) -> Arriving:
        if result is None:
            return success()
        native = result["native"]
        issued_tokens.expect(self.again, self.owner, native["issued"])
        headers = [(key, value) for key, value in native["headers"]]
        body = self._ids.restore(result["text"]).encode(native["codec"], "replace")
        if native["decoded"]:
            headers, body = compression.encoded_again(headers, body)
        return whole(int(result["status"]), headers, body, native["reason"])

    def _lasting(self, text: str) -> str:
        return self._ids.neutralise(issued_tokens.without_placeholders(text))


def success() -> Arriving:
    return whole(200, [("Content-Type", "application/json")], b"{}")


def has_failed(status: int) -> bool:
    return status in _MAY_PASS or status >= 500


def _owner(sent: list[str]) -> str | None:
    """A keyed hash of whose request it is. None if a key is missing today, which is not the same as changed.

    A service has other keys than the desk where it is replayed, so its requests have no owner.
    """
    text = "\n".join(sent)
    givers = issued_tokens.owners(text)
    if overrides.recording or environment.has_placeholder(text) or None in givers:
        return None
    return boundary.credential_stamp(issued_tokens.without_placeholders(text) + " ".join(sorted(set(map(str, givers)))))


def _body_text(request: HttpRequest, body: bytes) -> str:
    """Each multipart boundary is random, so a fixed one takes its place."""
    if separator := re.search(r'multipart/.*boundary="?([^";]+)', header(request.headers, "content-type")):
        return "--boundary".join(map(shown, body.split(b"--" + separator[1].encode("latin-1"))))
    if header(request.headers, "content-encoding") == "gzip":
        body = body[:4] + body[8:]  # these bytes hold the time
    return shown(body)
