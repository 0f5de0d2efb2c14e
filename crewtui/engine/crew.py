"""The public `Crew`: the definition, plus the means to run it."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from ..definition import models
from ..definition.crew_paths import crew_folder
from ..definition.crew_source import CrewSource
from ..definition.loader import load_crew
from ..definition.outputs import CrewOutput
from ..definition.problems import CrewError, Problem, in_file_order, shown_path
from ..definition.rules import broken_rules
from .kickoff import Kickoff, copy_of


class Crew(models.Crew):
    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a crew.yaml, or an agents.yaml and tasks.yaml, and the .env in the crew's folder. Raises CrewError."""
        path = Path(path).absolute()
        folder = crew_folder(path)
        if (env_file := folder / ".env").is_file():
            from dotenv import load_dotenv

            try:
                load_dotenv(env_file, encoding="utf-8-sig")
            except (OSError, ValueError) as error:
                raise CrewError(Problem(f"can't be read as UTF-8 text: {error}", shown_path(env_file))) from None
        with _working_in(folder):
            source = CrewSource(path, models.ENGINE_KEYS)
            for warning in in_file_order(source.warnings):
                print(warning, file=sys.stderr)
            return load_crew(source, cls)

    def kickoff(self, inputs: Mapping[str, Any] | None = None) -> CrewOutput:
        """Run the crew. The crew itself is left as it is, so it can run again, or in several threads."""
        self.check_rules()
        with _working_in(self.folder):
            return Kickoff(self, inputs or {}).run()

    def copy(self) -> Self:  # type: ignore[override]
        """A crew whose agents and tasks can be changed without touching this one's."""
        return copy_of(self)

    def check_rules(self) -> None:
        if problems := [Problem(message) for _, message in broken_rules(self)]:
            raise CrewError(*problems)

    @model_validator(mode="after")
    def _obey_rules(self, info: ValidationInfo) -> Self:
        if not info.context:  # the loader applies the rules itself, to add line numbers
            self.check_rules()
        return self


_folder_lock = threading.Lock()
_earlier_folders: list[Path] = []


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Threads share the working directory, so when runs overlap, the last one to end restores it."""
    with _folder_lock:
        _earlier_folders.append(Path.cwd())
        os.chdir(folder)
    try:
        yield
    finally:
        with _folder_lock:
            os.chdir(_earlier_folders.pop())
