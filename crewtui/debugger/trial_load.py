"""Loading a program up to its first crew. It runs offline and sandboxed, on a journal that is thrown away."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ..definition.problems import Problem, shown_path
from ..launch.environments import environment
from ..launch.program_files import entry_file
from ..runs.errors import DebuggerError
from ..runs.plan import Policy, Target
from ..runs.run import Span
from ..runs.span_text import error_text
from ..store.journal import Journal
from ..wire.protocol import Json
from ..wire.secrets.names import is_credential_name
from .diagnosis import problems_in_message
from .forks import Changes
from .session import Session
from .stepping import Judgement, Pace, Waiting

MAX_SECONDS = 90  # for the program to reach its next step; a server never does
_MAX_LAUNCHES = 6  # each key that turns out to be missing takes one more
_MAX_QUESTIONS = 20
_CHOICES = re.compile(r"\w+(?:/\w+)+")  # as in "Level? (beginner/advanced)"
_STAND_IN = "stand-in-for-"
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")


class _UntilFirstCrew(Pace):
    def judge(self, waiting: Waiting) -> Judgement:
        return "stop" if waiting.span.kind == "crew" else "go"


class TrialLoad:
    def __init__(
        self, target: Target, inputs: Json, variables: Mapping[str, str] | None = None, file: Path | None = None
    ) -> None:
        """`variables` are added to the environment. A problem with no place of its own is reported at `file`."""
        self.target, self.variables = target, dict(variables or {})
        self.problems: list[Problem] = []
        self.endpoints: list[Json] = []
        self.loaded = False
        self.sources: set[Path] = set()  # the project's files that it had read by then
        self._folder, self._inputs, self._file = Path(target.folder), dict(inputs), file or entry_file(target)
        self._prompts: list[str] = []

    @property
    def _stand_in_keys(self) -> list[str]:
        return [name for name, value in self.variables.items() if value.startswith(_STAND_IN)]

    def run(self) -> None:
        for launch in range(1, _MAX_LAUNCHES + 1):
            try:
                error = self._launch()
            except DebuggerError as failure:
                self.problems += problems_in_message(str(failure), Path.cwd())
                return
            if error is None:
                return
            if launch == _MAX_LAUNCHES or not self._supply_what_is_missing(error):
                self._report(error)
                return

    def _launch(self) -> Json | None:
        """Returns the error that ended the program, if one did."""
        policy = Policy(offline=True, sandboxed=True, checking=True)
        self._prompts = []
        with (
            tempfile.TemporaryDirectory(prefix="crewtui-check-") as temporary,
            closing(Journal(Path(temporary))) as journal,
            _variables_set(self.variables),
            Session(journal, self.target, policy) as session,
        ):
            try:
                self._wait_and_answer(session.start(Changes(self._inputs), _UntilFirstCrew()))
            except TimeoutError:
                self._warn(f"it reached no crew within {MAX_SECONDS} seconds, so only its files were checked.")
                return None
            if session.stop is None:
                return session.refusal or (session.run.error if session.run else None)
            self._stopped_at(session.stop.span)
        return None

    def _wait_and_answer(self, session: Session) -> None:
        while (stop := session.wait(MAX_SECONDS).stop) and stop.span.kind == "human":
            if len(self._prompts) == _MAX_QUESTIONS:
                return
            prompt = stop.span.request["prompt"]
            session.edit_result(_made_up_answer(prompt, self._prompts.count(prompt)), stop.span).carry_on()
            self._prompts.append(prompt)

    def _stopped_at(self, span: Span) -> None:
        if span.kind != "crew":
            host = f" at {span.info['host']}" if span.kind == "model" and span.info.get("host") else ""
            self._warn(f"it was loaded only as far as {span.label}{host}, since `check` sends nothing.")
            return
        self.loaded, self.sources = True, {(self._folder / name).resolve() for name in span.info.get("sources", [])}
        for use in span.info.get("facts", {}).get("endpoints", []):
            self.endpoints.append(use | {"key_from": None} if use["key_from"] in self._stand_in_keys else use)

    def _supply_what_is_missing(self, error: Json) -> bool:
        """Stand in for the inputs or the keys that the error names. Returns whether another launch is worth it."""
        if names := [name for name in error.get("missing_inputs", []) if name not in self._inputs]:
            self._inputs |= {name: name for name in names}
            if self.target.kind not in ("crew_file", "jsonc"):  # a crew file is meant to get its inputs at each run
                for name in names:
                    self._warn(
                        f"the crew uses {{{name}}}, which the program doesn't give. A run needs -i {name}=VALUE."
                    )
            return True
        variables = environment(self.target) | self.variables
        named = dict.fromkeys(_VARIABLE.findall(error_text(error, frames=True)))
        names = [name for name in named if is_credential_name(name) and not variables.get(name)]
        for name in names:
            self.variables[name] = _STAND_IN + name.lower()
            self._warn(f"{name} is not set, and the program doesn't load without it.", error)
        return bool(names)

    def _report(self, error: Json) -> None:
        if error.get("refused"):
            problems = problems_in_message(error["message"], self._folder)
        else:
            problems = [Problem(error_text(error), *self._place_of(error))]
        if self._prompts or self._stand_in_keys:  # it may have failed only on what was made up
            cause = "It was given made-up answers to its questions" if self._prompts else "It was given a made-up key"
            problems = [replace(each, message=f"{each.message} ({cause}.)", warning=True) for each in problems]
        self.problems += problems

    def _warn(self, message: str, error: Json | None = None) -> None:
        self.problems.append(Problem(message, *self._place_of(error or {}), warning=True))

    def _place_of(self, error: Json) -> tuple[str | None, int | None]:
        """The innermost of the user's own frames."""
        for file, line, *_ in error.get("frames", [])[-1:]:
            return shown_path(self._folder / file), line
        return (shown_path(self._file) if self._file else None), None


def _made_up_answer(prompt: str, times_asked: int) -> str:
    """For `input()`. "1" passes for text, a number or a menu's choice. A program that asks again gets another."""
    offered = [choices.partition("/")[0] for choices in _CHOICES.findall(prompt)]
    answers = [*offered, *(["2025-01-01"] if "date" in prompt.lower().split() else []), "1", "y", ""]
    return answers[times_asked % len(answers)]


@contextmanager
def _variables_set(values: Mapping[str, str]) -> Iterator[None]:
    """The child inherits them."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
