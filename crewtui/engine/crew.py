"""The public `Crew`: the definition, plus the means to run it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from ..definition import models
from ..definition.loader import load_crew
from ..definition.outputs import CrewOutput
from .kickoff import Kickoff, copy_of


class Crew(models.Crew):
    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a crew.yaml, and the .env beside it. Raises CrewError."""
        path = Path(path).absolute()
        if (env_file := path.with_name(".env")).is_file():
            from dotenv import load_dotenv

            load_dotenv(env_file, encoding="utf-8-sig")
        with _working_in(path.parent):
            return load_crew(path, cls)

    def kickoff(self, inputs: Mapping[str, Any] | None = None) -> CrewOutput:
        """Run the crew. The crew itself is left as it is, so it can run again, or in several threads."""
        self.check_rules()
        with _working_in(self.folder):
            return Kickoff(self, inputs or {}).run()

    def copy(self) -> Self:  # type: ignore[override]
        """A crew whose agents and tasks can be changed without touching this one's."""
        return copy_of(self)


_moving = threading.Lock()
_left_behind: list[Path] = []


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """The working directory is the whole process's, so the last of several overlapping runs restores it."""
    with _moving:
        _left_behind.append(Path.cwd())
        os.chdir(folder)
    try:
        yield
    finally:
        with _moving:
            os.chdir(_left_behind.pop())
