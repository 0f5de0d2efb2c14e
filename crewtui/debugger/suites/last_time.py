"""What a suite came to when it last ran to its end. It is kept beside the journal."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import msgspec

from ...runs.hashing import hashed
from ...store.recording_writer import write_whole
from ...wire.system import relative_path
from .trials import Outcome, Trial

_MOST_KEPT = 4000  # characters of a result. Its run has all of it


@dataclass
class LastTime:
    file: str = ""  # relative to the project
    models: list[str] = field(default_factory=list)
    repeats: int | None = None
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by the trial's key


class SuiteMemory:
    def __init__(self, state_folder: Path, cases: Path) -> None:
        self.file = relative_path(cases, state_folder.parent)
        self.path = state_folder / "suites" / f"{hashed(self.file)}.json"

    def read(self) -> LastTime:
        return _read(self.path)

    def write(self, trials: list[Trial], repeats: int, names: set[str]) -> None:
        """Trials that were left out this time keep their outcomes, while `names` has their cases."""
        outcomes = {key: each for key, each in self.read().outcomes.items() if key.partition("\n")[0] in names}
        for trial in trials:
            if outcome := trial.outcome:
                outcomes[trial.key] = replace(outcome, raw=outcome.raw and outcome.raw[:_MOST_KEPT])
        models = list(dict.fromkeys(trial.model for trial in trials if trial.model))
        write_whole(self.path, json.dumps(asdict(LastTime(self.file, models, repeats, outcomes))))


def latest_file(state_folder: Path) -> Path | None:
    """The file of cases that was run last."""
    return next((file for file in files_run(state_folder) if file.is_file()), None)


def files_run(state_folder: Path) -> Iterator[Path]:
    """The files of cases that have been run, the latest first."""
    newest_first = sorted(state_folder.glob("suites/*.json"), key=lambda path: -path.stat().st_mtime)
    return (state_folder.parent / _read(path).file for path in newest_first)


def _read(path: Path) -> LastTime:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), LastTime)
    except (OSError, ValueError, msgspec.ValidationError):  # the next suite to end writes it anew
        return LastTime()
