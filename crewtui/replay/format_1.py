"""How format 1 matched calls. It is frozen, so that runs recorded in that format go on serving theirs."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..runs.hashing import hashed, key_stem, without_call_ids
from ..runs.run import Run, Span
from ..wire.names import one_line
from ..wire.protocol import Format1Identity, Json
from ..wire.secrets.marks import BARE_MARK, with_bare_marks

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")


@dataclass(frozen=True)
class OldIdentity:
    name: str
    digest: str
    key: str
    fingerprint: str | None


class OldIdentities:
    """The identity that each span of a new run would have had in format 1."""

    def __init__(self) -> None:
        self._told: dict[Span, Format1Identity] = {}
        self._identities: dict[Span, OldIdentity] = {}
        self._counts: Counter[str] = Counter()

    def get(self, span: Span) -> OldIdentity | None:
        return self._identities.get(span)

    def assign(self, span: Span, told: Format1Identity | None = None, edit: Json | None = None) -> None:
        """Call it as the span enters, and again with each edit of its request."""
        if span.traits.quiet:
            return
        told = self._told.setdefault(span, told or {})
        if edit and "request" in told:
            told["request"] |= edit
        renamed = edit and span.traits.choice in edit
        name = span.name if renamed else one_line(told.get("name", span.name))
        digest = request_digest(span.kind, told.get("request", span.request), told.get("volatile", ()))
        around = [(each.kind, self._identities[each].name) for each in span.ancestors() if each in self._identities]
        stem = key_stem([(span.kind, name), *around], digest)
        self._counts[stem] += 1
        self._identities[span] = OldIdentity(name, digest, f"{stem}#{self._counts[stem]}", told.get("fingerprint"))
        if digest != span.detail.digest:
            span.info["format_1_digest"] = digest  # for comparing the two runs


def identities_in_export(run: Run) -> dict[Span, OldIdentity]:
    """The format 1 identities of exported spans whose requests lost a secret that format 1 didn't hide."""
    found: dict[Span, OldIdentity] = {}
    counts: Counter[str] = Counter()
    for span in run.spans if run.format == 1 and run.imported else ():
        if BARE_MARK in json.dumps(span.request):
            digest = request_digest(span.kind, span.request)
            stem = key_stem([(each.kind, each.name) for each in (span, *span.ancestors())], digest)
            counts[stem] += 1
            found[span] = OldIdentity(span.name, digest, f"{stem}#{counts[stem]}", span.info.get("fingerprint"))
    return found


def request_digest(kind: str, request: Json, volatile: Iterable[str] = ()) -> str:
    if kind == "model":
        request = request | {"messages": [without_call_ids(message) for message in request["messages"]]}
    text = with_bare_marks(json.dumps(request, sort_keys=True))
    if kind != "file":
        text = _ADDRESS.sub("", text)
    for string in filter(None, volatile):
        text = text.replace(json.dumps(string)[1:-1], "\0")
    return hashed(text)
