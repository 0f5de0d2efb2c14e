"""Editing an agent's or a task's text in the file that it came from."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..runs import validation
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span, TaskEntry
from ..wire.payloads import AgentOutline
from ..wire.protocol import Json
from ..wire.secrets.marks import BARE_MARK, PLACEHOLDER_PREFIX

if TYPE_CHECKING:
    from pathlib import Path

    from .field_search import CrewFiles, Written

AGENT_FIELDS, TASK_FIELDS = ("role", "goal", "backstory"), ("description", "expected_output")
_ANY_MARK = re.compile(rf"\[redacted(?: [0-9a-f]{{6,12}}| #\d+)?\]|{PLACEHOLDER_PREFIX}[\w-]*")


@dataclass(frozen=True)
class Field:
    """One text of an agent or a task, as its file had it when this was made."""

    owner: str  # the agent's role, or the task's name
    key: str
    text: str  # with its {placeholders}, and with [redacted #1] for a secret
    place: str = ""  # file:line
    obstacle: str = ""  # why it can't be edited, if it can't
    shared_with: tuple[str, ...] = ()  # others that get their text from the same literal
    inputs: tuple[str, ...] = ()  # the names that a placeholder can have
    is_template: bool = False  # it is an f-string, in which a brace that is meant as text is doubled
    written: Written | None = field(default=None, repr=False, compare=False)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # by the marks in `text`

    def __str__(self) -> str:
        return f"the {self.key.replace('_', ' ')} of {self.owner}"


@dataclass(frozen=True)
class FieldEdit:
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)
    path: Path
    field: Field


class FieldEdits:
    """A session's edits of its project's files, kept so that they can be undone."""

    def __init__(self, without_secrets: Callable[[str], str]) -> None:
        self.made: list[FieldEdit] = []
        self._without_secrets = without_secrets

    def fields(self, run: Run, subject: Span | TaskEntry | str) -> list[Field]:
        """Those of an agent, given by its role; or those of a task or a span, with those of the agent at work in it."""
        from .field_search import CrewFiles

        crew, owners = _owners(run, subject)
        if crew is None:  # an agent that was kicked off by itself
            files = CrewFiles(run, owners, {}, [])
        else:
            everyone = [*crew.request["agents"], *crew.request["tasks"]]
            files = CrewFiles(run, everyone, crew.request["inputs"], crew.info.get("sources", []))
        return [
            self._field(files, owner, key) for owner in owners for key in (*AGENT_FIELDS, *TASK_FIELDS) if key in owner
        ]

    def find(self, run: Run, owner: str | int, key: str) -> Field:
        if key not in (*AGENT_FIELDS, *TASK_FIELDS):
            raise DebuggerError(f"a field is one of {', '.join((*AGENT_FIELDS, *TASK_FIELDS))}, not {key!r}.")
        subject = run.find_task(owner) if key in TASK_FIELDS else str(owner)
        return next(each for each in self.fields(run, subject) if each.key == key)

    def write(self, edited: Field, text: str) -> bool:
        """False if there was nothing to change. The spaces and line ends around the text stay as they were."""
        from ..definition.literals.literal import LiteralError
        from ..definition.literals.source_file import replace_content

        if (written := edited.written) is None:
            raise DebuggerError(f"{edited} can't be edited: {edited.obstacle}")
        if not (text := re.sub(r"\r\n?", "\n", text).strip()):
            raise DebuggerError(f"{edited} can't be empty.")
        old = written.literal.value or ""
        if (value := _with_secrets(text, edited, old)) == old.strip():
            return False
        try:
            content = written.file.with_value(written.literal, _in_place_of(old, value))
            replace_content(written.file.path, written.file.content, content)
        except LiteralError as error:
            raise DebuggerError(f"{written.name} {error}") from None
        self.made.append(FieldEdit(written.file.content, content, written.file.path, edited))
        return True

    def undo(self) -> FieldEdit:
        """Put back the bytes that the latest edit replaced."""
        from ..definition.literals.literal import LiteralError
        from ..definition.literals.source_file import replace_content

        if not self.made:
            raise DebuggerError("no field has been edited, so there is nothing to undo.")
        last = self.made[-1]
        try:
            replace_content(last.path, last.after, last.before)
        except LiteralError as error:
            raise DebuggerError(f"the edit of {last.field} can't be undone: {last.path.name} {error}") from None
        return self.made.pop()

    def _field(self, files: CrewFiles, owner: Json, key: str) -> Field:
        name, shown = _name(owner), owner[key].strip()
        try:
            written = files.find(owner, key)
        except DebuggerError as error:
            return Field(name, key, shown, obstacle=str(error))
        value = written.literal.value or ""
        if cause := written.obstacle or written.file.obstacle_to(written.literal):
            return Field(name, key, shown, written.place, f"it can't be changed at {written.place}: {cause}.")
        text, secrets = self._hidden(value.strip(), files.secrets_in(written, shown))
        others = tuple(_name(each) for each in files.users_of(written) if each is not owner)
        return Field(
            name,
            key,
            text,
            written.place,
            "",
            others,
            tuple(files.inputs),
            written.literal.is_template,
            written,
            secrets,
        )

    def _hidden(self, text: str, known: list[str]) -> tuple[str, dict[str, str]]:
        from .field_search import between

        found = between(self._without_secrets(text).split(BARE_MARK), text) or []
        hidden = sorted(
            {each for each in (*known, *found) if each and each != BARE_MARK}, key=lambda each: (-len(each), each)
        )
        marks = {secret: f"[redacted #{number}]" for number, secret in enumerate(hidden, 1)}
        text = re.sub("|".join(map(re.escape, hidden)), lambda secret: marks[secret[0]], text) if hidden else text
        return text, {mark: secret for secret, mark in marks.items()}


def _owners(run: Run, subject: Span | TaskEntry | str) -> tuple[Span | None, list[Json]]:
    """The crew, and the outlines of the agents and the task that are meant."""
    if isinstance(subject, str):
        agents = [(crew, agent) for crew in reversed(run.crews) for agent in crew.request["agents"]]
        if found := next(((crew, [agent]) for crew, agent in agents if agent["role"] == subject.strip()), None):
            return found
        if alone := _standalone(run.spans, subject.strip()):
            return None, alone
        roles = ", ".join(dict.fromkeys(agent["role"] for _, agent in agents))
        raise DebuggerError(f"run {run.id} has no agent {subject!r}. Its agents are: {roles}")
    task, span = (subject, subject.span) if isinstance(subject, TaskEntry) else (subject.task, subject)
    crew = span.enclosing("crew") if span else task.crew if task else None
    roles_wanted = dict.fromkeys([span and span.agent, task and task.outline.get("agent")])
    known = {agent["role"]: agent for agent in crew.request["agents"]} if crew else {}
    owners = [known[role] for role in roles_wanted if role in known]
    tasks = [each for each in crew.request["tasks"] if task and each == task.outline] if crew else []
    if span and not task and (alone := _standalone([span], span.agent)):
        return None, alone
    if crew is None or not (owners or tasks):
        raise DebuggerError("select a task or an agent, or a call that one of them made.")
    return crew, [*tasks[:1], *owners]


def _standalone(spans: list[Span], role: str | None) -> list[Json]:
    """An agent outside any crew is described by its model calls."""
    call = next((each for each in spans if each.kind == "model" and each.agent == role), None)
    agent = call.info.get("facts", {}).get("agent", {}) if call else {}
    try:
        validation.check(agent, AgentOutline, "agent")
    except ValueError:
        return []
    return [agent]


def _name(owner: Json) -> str:
    return str(owner.get("role") or owner["name"])


def _in_place_of(old: str, text: str) -> str:
    return old[: len(old) - len(old.lstrip())] + text + old[len(old.rstrip()) :] if old.strip() else text


def _with_secrets(text: str, edited: Field, old: str) -> str:
    """Only a secret that the literal already held is written back. No other mark, and no other secret, ever is."""

    def restored(mark: re.Match[str]) -> str:
        if mark[0] not in edited.secrets and mark[0] not in old:
            raise DebuggerError(
                f"{mark[0]} stands for a hidden secret, and would be written as it is. Use a {{placeholder}}."
            )
        return edited.secrets.get(mark[0], mark[0])

    return _ANY_MARK.sub(restored, text)
