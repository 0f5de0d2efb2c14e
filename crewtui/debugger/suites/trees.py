"""The tree of runs that each trial goes on from: in the journal, or in the recordings that are committed."""

from __future__ import annotations

import json
import re
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...runs.errors import DebuggerError
from ...runs.hashing import hashed
from ...runs.plan import Target
from ...runs.run import Run
from ...runs.span_text import comparable_result
from ...store.journal import Journal, journal_of
from ...store.recording_reader import read_recording
from ...store.recording_writer import write_recording, write_whole
from ...wire.protocol import Json
from ...wire.system import relative_path
from ..expectations import outer_calls
from ..recordings import scrubber
from .cases import CaseFile, read_cases
from .last_time import files_run
from .trials import Trial

_NEWEST = """SELECT plan ->> 'batch', max(id) FROM runs WHERE is_sample AND happened AND plan ->> 'batch' LIKE 'test %'
    GROUP BY 1"""


def recordings_of(cases: Path) -> Path:
    return cases.with_name(f"{cases.name}.recordings")


class Trees:
    """A trial has up to two. `part` is empty for its own runs, and "judge" for its judge's."""

    def __init__(self, journal: Journal, file: CaseFile, recordings_only: bool = False) -> None:
        """With `recordings_only`, the journal's own runs are passed over, as they would be in a fresh checkout."""
        assert journal.folder
        self._journal, self._file, self._project = journal, file, journal.folder.parent
        self._folder, self._recordings_only = recordings_of(file.path), recordings_only
        self._newest: dict[str, int] = dict(journal.database.rows(_NEWEST))
        names = {_short(case.name) for case in file.cases}
        self._unclaimed = [label for label in self._newest if label.split()[2] not in names]

    def label(self, trial: Trial, part: str = "") -> str:
        """For `Plan.batch`. Pruning keeps the newest run of each that starts with "test"."""
        scope = self._scope(trial.target, trial.model, trial.repeat)
        return f"{'check' if self._recordings_only else 'test'} {scope} {_short(trial.case.name)} {part}".strip()

    def of_deleted_cases(self) -> set[int]:
        """The newest runs of the cases that are no longer in the file, unless one may only have been renamed."""
        tested = {label.split()[2] for label in self._newest}
        untested = [_values(case.inputs) for case in self._file.cases if _short(case.name) not in tested]
        plans = {label: self._journal.load(self._newest[label]).plan for label in self._unclaimed}
        own = {label: plan for label, plan in plans.items() if not label.endswith("judge")}
        most_tries = max(Counter(label.split()[2] for label in own).values(), default=0)
        scopes = {
            self._scope(target, model, repeat)
            for target, model in {(plan.target, plan.model) for plan in own.values()}
            for repeat in range(1, most_tries + 1)
        }
        gone = {
            label for label, plan in own.items() if label.split()[1] in scopes and _values(plan.inputs) not in untested
        }
        return {self._newest[label] for label in plans if label.removesuffix(" judge") in gone}

    def base(self, trial: Trial, target: Target, part: str = "") -> Run | None:
        newest = None if self._recordings_only else self._newest_run(trial, part)
        if newest and newest.status == "running":
            raise DebuggerError(f"the case {trial.case.name!r} is being run by another process, as run {newest.id}.")
        path = self._path(trial, part)
        # Reading a recording takes longer than replaying it, and one that is older than the tree has nothing new.
        if path.is_file() and (newest is None or path.stat().st_mtime > newest.created):
            recorded = read_recording(path)
            if newest is None or recorded.created > newest.created:
                return self.plant(recorded, trial, target, part)
        return newest

    def plant(self, run: Run, trial: Trial, target: Target, part: str = "") -> Run:
        """Start the trial's tree with a copy of this run."""
        plan = replace(run.plan, target=target, sample=None, batch=self.label(trial, part))
        source = journal_of(run)
        parts = source.span_rows(run.id), source.values.of_run(run.id), source.notes_to_export(run)
        return self._journal.adopt(replace(run, plan=plan), *parts)

    def record(self, trial: Trial) -> list[Path]:
        """Write the recordings of a trial's runs, unless they would say nothing new. Returns those that changed."""
        changed = []
        with tempfile.TemporaryDirectory() as scratch:
            for run, part in zip(trial.runs, ("", "judge"), strict=False):
                write_recording(run, draft := Path(scratch, "draft.crewrun"), scrubber(run))
                if not _still_serves(path := self._path(trial, part), read_recording(draft)):
                    try:
                        self._folder.mkdir(exist_ok=True)
                    except OSError as error:
                        raise DebuggerError(f"{self._folder} can't be written: {error.strerror}.") from None
                    write_whole(path, draft.read_text(encoding="utf-8"))
                    changed.append(path)
        return changed

    def drop_stale_recordings(self) -> list[Path]:
        """Delete those of cases that are no longer in the file."""
        stems = {_slug(case.name) for case in self._file.cases}
        ours = (path for path in self._folder.glob("*.crewrun") if re.match(r"[\w-]*-[0-9a-f]{6}\.", path.name))
        stale = sorted(path for path in ours if path.name.partition(".")[0] not in stems)
        for path in stale:
            path.unlink()
        return stale

    def _scope(self, target: Target, model: str | None, repeat: int) -> str:
        places = [relative_path(path, self._project) for path in (self._file.path, target.folder)]
        return _short(json.dumps([*places, target.path, target.engine, model, repeat]))

    def _newest_run(self, trial: Trial, part: str) -> Run | None:
        label = self.label(trial, part)
        if label not in self._newest and not part:  # the case may have been renamed
            scope = " ".join(label.split()[:2])
            for old in (each for each in self._unclaimed if each.startswith(scope) and not each.endswith("judge")):
                if self._journal.load(self._newest[old]).plan.inputs == trial.inputs:
                    self._unclaimed.remove(old)
                    self._newest |= {new.replace(old, label): run for new, run in self._newest.items() if old in new}
                    break
        return self._journal.load(self._newest[label]) if label in self._newest else None

    def _path(self, trial: Trial, part: str) -> Path:
        repeat = str(trial.repeat) if trial.repeat > 1 else ""
        parts = [_slug(trial.case.name), trial.model and _slug(trial.model), repeat, part, "crewrun"]
        return self._folder / ".".join(filter(None, parts))


def runs_of_deleted_cases(journal: Journal) -> set[int]:
    """In all the suites that have been run. A file that can't be read just now may still have its cases."""
    assert journal.folder
    found: set[int] = set()
    for path in files_run(journal.folder):
        with suppress(DebuggerError):
            found |= Trees(journal, read_cases(path) if path.exists() else CaseFile(path)).of_deleted_cases()
    return found


def _values(inputs: Json) -> list[str]:
    """A table's columns need not be spelled like the inputs that they fill."""
    return sorted(map(str, inputs.values()))


def _short(text: str) -> str:
    return hashed(text)[:12]


def _slug(name: str) -> str:
    """A file name that every system takes. The hash tells apart names that differ only in what is left out."""
    return f"{'-'.join(re.findall('[a-z0-9]+', name.lower()))[:40] or 'case'}-{hashed(name)[:6]}"


def _still_serves(path: Path, today: Run) -> bool:
    try:
        recorded = read_recording(path)
    except DebuggerError:
        return False
    old, new = _calls(recorded), _calls(today)
    return recorded.status == today.status and old.keys() == new.keys() and all(old[key] <= new[key] for key in old)


def _calls(run: Run) -> dict[str, set[tuple[str, object]]]:
    """By key, each call's result and the stamps that it is served under."""
    return {
        span.detail.key: {
            ("result", comparable_result(span)),
            *(span.observed.get("read", {}) | span.info.get("stamps", {})).items(),
        }
        for span in outer_calls(run)
    }
