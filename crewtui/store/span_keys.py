"""The two identities of a new span: its place in the run, and the key that replay matches on."""

from __future__ import annotations

import functools

from ..runs.hashing import ConversationDigests, key_stem, request_digest
from ..runs.run import KEY_FORMAT, Run, Span
from ..wire.stamps import stamp
from .journal import Journal

_SECRETS_IN_REQUEST = "credential:in the request"


class SpanKeys:
    def __init__(self, journal: Journal, run: Run) -> None:
        self._journal, self._run = journal, run
        self._counts: dict[str, int] = {}
        self._conversations: dict[int | None, ConversationDigests] = {}  # by the open span that they are in

    def known_digest(self, kind: str, request: str) -> str | None:
        """The digest of a stored request, if the base run made a call with this very one."""
        return self._digests_in_base.get((kind, request)) if kind in ("model", "tool") else None

    def give_place(self, span: Span) -> None:
        if span.kind == "task" and span.task:
            span.detail.place = span.task.place
            return
        step = span.kind if span.traits.choice or span.kind == "crew" else f"{span.kind}:{span.name}"
        parent = span.parent
        span.detail.place = self._numbered(f"{parent.detail.place}/{step}" if parent else step)

    def give_key(self, span: Span, digest: str | None = None) -> None:
        detail = span.detail
        detail.digest = digest or self._hash_request(span)
        path = [(each.kind, each.name) for each in (span, *span.ancestors())]
        detail.key = self._numbered(key_stem(path, detail.digest))

    def close(self, span: Span) -> None:
        """No more turns of an agent's loop will come inside it."""
        self._conversations.pop(span.id, None)

    def _hash_request(self, span: Span) -> str:
        """The secrets in it become a stamp."""
        if span.kind == "model":
            digests = self._conversations.get(span.parent_id) or ConversationDigests(self._run.folder)
            digest, secrets = self._conversations.setdefault(span.parent_id, digests).of(span.request)
        else:
            digest, secrets = request_digest(span.kind, span.request, self._run.folder)
        if secrets:
            stamps = {_SECRETS_IN_REQUEST: stamp(secrets, self._journal.salt)}
            span.info["stamps"] = span.info.get("stamps", {}) | stamps
        return digest

    @functools.cached_property
    def _digests_in_base(self) -> dict[tuple[str, str], str]:
        """Only a run that was made here hashed its requests as this one does."""
        base = self._journal.load_whole(self._run.plan.base) if self._run.plan.base else None
        if base is None or base.imported or (base.format, base.folder) != (KEY_FORMAT, self._run.folder):
            return {}
        calls = [(span.kind, span.detail) for span in base.spans]
        return {
            (kind, detail.request): detail.digest
            for kind, detail in calls
            if _SECRETS_IN_REQUEST not in detail.info.get("stamps", ())
        }

    def _numbered(self, name: str) -> str:
        count = self._counts[name] = self._counts.get(name, 0) + 1
        return f"{name}#{count}"
