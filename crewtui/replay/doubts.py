"""Why a recorded result may no longer hold: something that it depended on has changed."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import cast

from ..runs.hashing import hashed, request_digest
from ..runs.plan import Policy
from ..runs.run import Span
from ..runs.span_text import comparable_result, result_text
from ..wire.protocol import Json, Observed, Stamps
from ..wire.secrets import Secrets
from ..wire.secrets.marks import BARE_MARK, MARK_START, with_bare_marks
from ..wire.stamps import PATH_SORTS
from .effects import has_failed
from .files import Files
from .history import History, was_got_over
from .stories import Stories

_CHANGED = {
    "code": "its code has changed since it was recorded",
    "setting": "its setting {} has changed",
    "objects": "{}, which it uses, has changed",
    "address": "its address has changed",
    "printed": "what the program printed before it has changed",
    "variable": "the variable {} has changed",
    "credential": "a secret that it uses has changed ({})",
    "credential:its headers": "one of its headers has changed",  # hashed like a secret, since it may hold one
    "package": "the package {} has changed",
    "folder": "the folder {} has changed",
}
_IGNORED_OFFLINE = ("address", "credential", "package")


class Doubts:
    def __init__(self, secrets: Secrets, history: History, files: Files, policy: Policy) -> None:
        self._secrets, self._history, self._files, self._policy = secrets, history, files, policy
        self._stories = Stories(functools.cache(_summary), with_requests=True)
        self._stories_today = Stories(self._summary_today, with_requests=False)

    def about(self, span: Span, record: Span, keeps_data: bool = False) -> str:
        """The reason in plain words, or nothing if the record holds. `keeps_data` overlooks files and variables."""
        outcome = record.recorded_outcome
        observed = outcome.get("observed", {})
        if span.info.get("unservable") or observed.get("unservable"):
            return "a recording can't hold what it returns" if span.kind == "tool" else "it can't be served"
        if self._has_lost_secret(record, outcome):
            return "its result holds a secret that is not known here"
        if record.run.format == 1:
            old = self._history.old_identities.get(span)
            if record.info.get("fingerprint") != (old and old.fingerprint):
                return _CHANGED["code"]
        if span.kind == "human" and not self._same_before(span, record):
            return "something before it has changed"
        for name, now in self._changed_stamps(span, record, observed):
            sort, _, subject = name.partition(":")
            if keeps_data and sort in (*PATH_SORTS, "variable"):
                continue
            if sort in (*PATH_SORTS, "variable") and self._is_services_own(record, subject, is_absent=now is None):
                continue
            # A recording must pass in another checkout, which has other keys and lacks the files that git ignores.
            if not (self._policy.offline and (now is None or sort in _IGNORED_OFFLINE)):
                return _CHANGED.get(name, _CHANGED.get(sort, "{} has changed")).format(subject)
        return ""

    def about_write(self, span: Span, record: Span) -> str:
        if span.kind == "disk":
            return "an earlier run has already changed that file"
        if self._history.is_rejected(span, record):
            return "an earlier run has already made this very call, and this is a fresh try"
        if span.kind == "request" and has_failed(record) and not (self._policy.offline or was_got_over(record)):
            return "it failed in an earlier run, and may or may not have taken effect"
        return self.about(span, record)

    def stamps_once_served(self, span: Span, record: Span, overruled: bool) -> Stamps:
        """Later runs must still see a change that an offline replay has ignored, but not one that the user has."""
        today: Stamps = span.info.get("stamps", {})
        observed = record.observed
        read = {name: then for name, then in observed.get("read", {}).items() if name in today}
        accepted = dict(self._changed_stamps(span, record, observed)) if overruled else {}
        return today | read | cast(Stamps, record.info.get("stamps", {})) | accepted

    def lacks_secret(self, data: object) -> bool:
        """Whether it has a gap where an export or a recorder left a secret out."""
        return self._is_from_export and BARE_MARK in json.dumps(data)

    @property
    def serves_gaps(self) -> bool:
        """Whether a result that lacks a secret is served. A desk can't get back what a service saw by asking again."""
        return self._policy.offline or self._history.service_run is not None

    @functools.cached_property
    def _is_from_export(self) -> bool:
        runs = self._history.tree.runs
        return bool(runs) and self._history.load(min(run.id for run in runs)).imported

    def _is_services_own(self, record: Span, name: str, is_absent: bool) -> bool:
        """A desk lacks the files and variables that only the service has. Every request changes what it appends to."""
        recorded = self._history.service_run
        if not recorded or record.detail.origin != recorded.id:
            return False
        appends = (span for span in recorded.spans if span.kind == "disk" and span.request["how"] == "append")
        return is_absent or any(span.name == name for span in appends)

    def _has_lost_secret(self, record: Span, outcome: Json) -> bool:
        if MARK_START in (text := repr(outcome)) and self._secrets.lost_in(text):
            return True
        return self.lacks_secret(outcome) and not self.serves_gaps and self._was_imported(record.detail.origin)

    def _was_imported(self, run_id: int) -> bool:
        return any(run.id == run_id and self._history.load(run_id).imported for run in self._history.tree.runs)

    def _changed_stamps(self, span: Span, record: Span, observed: Observed) -> Iterator[tuple[str, str | None]]:
        """The name of each, and what it is today. `observed` is the record's."""
        stamps: Stamps = span.info.get("stamps", {})
        recorded = observed.get("read", {}) | record.info.get("stamps", {})
        if span.kind == "request":  # a process's output need not be there, if it can be put back
            for name in observed.get("wrote", ()):
                recorded.pop(name.replace("file:", "exists:", 1), None)
        for name, then in recorded.items():
            sort, _, subject = name.partition(":")
            now = self._files.stamp_for(sort, subject, then) if sort in PATH_SORTS else stamps.get(name, then)
            if now != then:
                yield name, now

    def _same_before(self, span: Span, record: Span) -> bool:
        """A person's answer was given in the light of all that had happened, so all of that must be the same."""
        story = (self._stories if span.run.format == record.run.format else self._stories_today).before
        # Outside a task, the program may have used the run's inputs in ways that no span shows.
        inputs = {request_digest("crew", each.run.plan.inputs, each.run.folder)[0] for each in (span, record)}
        return (span.task is not None or len(inputs) == 1) and story(span) == story(record)

    def _summary_today(self, span: Span) -> tuple[str, str]:
        """With its secrets hidden as they are today, since format 1 hid other things."""
        secrets = self._secrets
        return "", hashed(with_bare_marks(secrets.scrub(json.loads(secrets.restore(json.dumps(result_text(span)))))))


def _summary(span: Span) -> tuple[str, str]:
    return span.detail.digest, hashed(comparable_result(span))
