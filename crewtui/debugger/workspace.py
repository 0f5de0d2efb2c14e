"""A project's recorded runs: finding them, and opening sessions on them.

What starts a process is imported only when it is used, so that commands which only read start quickly.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..runs.plan import Engine, Policy, Target
from ..runs.run import Run
from ..store.journal import Journal, RunSummary, journal_of
from ..store.run_lookup import RunReference, find_run, unfinished_run
from ..wire.home import state_folder
from .intake import project_journal, take_in

if TYPE_CHECKING:
    from .session import Session
    from .watching import Watch


class Workspace:
    def __init__(self, folder: Path | None = None) -> None:
        """With a folder, the journal is kept there, and the project's own is left alone."""
        self._journal = Journal(folder) if folder else None

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def runs(self, find: str = "", limit: int = -1) -> list[RunSummary]:
        """Newest first. With `find`, only those whose inputs, label, result or trace id hold that text."""
        return self._for_reading().listed(find, limit)

    def find_run(self, reference: RunReference) -> Run:
        """Find a run by its id, as `last`, or by the path of an exported file."""
        return find_run(reference, self._for_reading())

    def read_whole(self, run: Run) -> Run:
        """The run with every span's detail in memory, which is quicker for a reader that goes through them all."""
        return journal_of(run).load_whole(run.id)

    def is_recording(self, run: Run) -> bool:
        """Whether the run comes from an exported file."""
        return run.store is not self._journal

    def unfinished_run(self, target: Target) -> Run | None:
        """The target's newest run, if a crash or a kill cut it short."""
        return unfinished_run(self._for_reading(), target)

    def find_target(
        self, given: str | None, engine: Engine | None = None, python: str | None = None, argv: Sequence[str] = ()
    ) -> Target:
        from ..launch.targets import find_target

        return find_target(given, engine, python, argv)

    def session(self, target: Target, policy: Policy) -> Session:
        from .session import Session

        return Session(self.journal, target, policy)

    def is_web_app(self, target: Target) -> bool:
        from ..launch.web_apps import web_app

        return web_app(target) is not None

    def watch(self, program: Target | Sequence[str], policy: Policy) -> Watch:
        """Of a web app or of a command. It has yet to be started."""
        from .watching import Watch

        if not isinstance(program, Target):
            program = Target("script", " ".join([Path(program[0]).name, *program[1:]]), str(Path.cwd()), "crewai")
        return Watch(self.journal, program, policy)

    @property
    def journal(self) -> Journal:
        """For the rest of the debugger. It is created if the project has none yet."""
        if self._journal is None or self._journal.folder is None:
            self._journal = project_journal()
        return self._journal

    def export(self, run: Run, path: Path, html: str | None = None) -> None:
        """Write a run's recording, or else this page about it, whose texts have been through `hider`."""
        from ..store.recording_writer import write_recording, write_whole
        from .recordings import scrubber

        if html is None:
            write_recording(run, path, scrubber(run))
        else:
            write_whole(path, html)

    def hider(self, run: Run) -> Callable[[str], str]:
        """A function that takes all that is known to be secret today out of one of the run's texts, for good."""
        from .recordings import scrubber

        return functools.lru_cache(4096)(scrubber(run).scrub_for_good)

    def hosts_of(self, run: Run) -> list[str]:
        """The hosts whose replies an export of the run holds."""
        from ..store.recording_writer import hosts_of

        return hosts_of(run)

    def prune(self, keep: int) -> tuple[list[int], int]:
        """Returns the ids of the deleted runs, and how many are left."""
        from ..store.pruning import prune
        from .suites.trees import runs_of_deleted_cases

        return prune(state_folder(), keep, runs_of_deleted_cases)

    def _for_reading(self) -> Journal:
        """Reading creates no journal in a project that has none."""
        if self._journal and self._journal.folder:
            take_in(self._journal)  # a service may have recorded more by now
        else:
            self._journal = project_journal(create=False)
        return self._journal
