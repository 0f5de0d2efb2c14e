"""One run's secrets and the journal: what earlier runs sealed, what this one seals, and what it learns too late."""

from __future__ import annotations

import json
import time

from ..launch.connection import Peer
from ..launch.format_1_secrets import Format1Secrets
from ..runs.plan import Plan
from ..runs.run import Run
from ..sealing import Seal
from ..store.journal import Journal
from ..store.purge import purge
from ..store.writer import RunWriter
from ..wire.secrets import Secrets
from ..wire.secrets.marks import BARE_MARK

_PURGE_SHARE = 0.05  # the largest share of a run's time spent purging, since each response may set a new cookie


class RunSecrets:
    def __init__(self, journal: Journal, child: Peer, plan: Plan, base: Run | None) -> None:
        self._journal, self._child, self._plan, self._base = journal, child, plan, base
        self._secrets, self._seal = child.secrets, Seal(journal.salt)
        self._secrets.use_salt(journal.salt)
        if base:
            if not (plan.is_batch and journal.is_kept(base)):  # the run before may have been dropped, with its notes
                self._secrets.recall(journal.last_secrets.sources())
            recall_sealed(self._secrets, journal, base)
        self._secrets.learn(json.loads(self._secrets.restore(json.dumps([plan.inputs, plan.target.argv], default=str))))
        self._secrets.take_learnt()
        self._next_purge = 0.0

    def of_format_1(self) -> Format1Secrets:
        return Format1Secrets(self._child.environment, self._secrets, self._journal.values.holds)

    def refusal(self, offline: bool) -> str:
        """Why the plan can't be run, if it needs a secret that is not known here. Offline, nothing is sent anyway."""
        plan = self._plan
        is_imported = self._base and self._base.imported and not self._base.label  # a service's run can't be made anew
        needs = {
            f"the input {name} holds a secret that is not known here. Give it again: -i {name}=...": value
            for name, value in plan.inputs.items()
        }
        needs["the program's arguments hold a secret that is not known here. Start a new run."] = plan.target.argv
        needs |= {
            f"an edit ({edit}) holds a secret that is not known here. Drop it, or start a new run.": edit.value
            for edit in plan.edits
        }
        for sentence, value in needs.items():
            text = json.dumps(value, default=str)
            if (self._secrets.lost_in(text) or (is_imported and BARE_MARK in text)) and not offline:
                return sentence
        return ""

    def settle(self, writer: RunWriter, is_last: bool = False) -> None:
        """Purge newly learnt secrets from the run, and seal those that it has used.

        Call this before storing each message, so that every stored mark can be turned back.
        """
        if self._secrets.has_learnt and (is_last or time.monotonic() >= self._next_purge):
            started = time.monotonic()
            purge(self._journal, writer, self._secrets.take_learnt(), self._secrets.scrub)
            self._next_purge = started + (time.monotonic() - started) / _PURGE_SHARE
        if used := self._secrets.take_used():
            writer.note(("sealed", "", sealed) for sealed in self._seal.close(used))


def recall_sealed(secrets: Secrets, journal: Journal, run: Run) -> None:
    secrets.recall(Seal(journal.salt).open(journal.notes.merged(run.root, "sealed").get("", ())))
