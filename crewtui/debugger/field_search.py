"""Finding the literal that an agent's or a task's text came from. A run has only the text, with its inputs in."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import dirname

from ..definition.crew_parts import REQUIRED_KEYS, usual_key
from ..definition.literals.in_python import CONSTANT, template_parts
from ..definition.literals.literal import Literal, LiteralError
from ..definition.literals.source_file import FORMATS, SourceFile
from ..definition.placeholders import fill
from ..launch.program_files import lies_inside
from ..runs.errors import DebuggerError
from ..runs.run import Run
from ..wire.names import one_line
from ..wire.protocol import Json
from ..wire.secrets.marks import MARK

Entry = tuple[str, object]  # a file's name, and a mapping or a call in it

_KEYS = {key for keys in REQUIRED_KEYS.values() for key in keys}
_LOOSE, _EXACT = 1, 2


@dataclass(frozen=True, eq=False)
class Written:
    """A literal, in its file."""

    name: str  # of the file, from the project's folder
    file: SourceFile
    literal: Literal
    key: str  # as CrewAI spells it
    entry: Entry  # for a constant, that of the argument which names it
    obstacle: str = ""

    @property
    def place(self) -> str:
        return f"{self.name}:{self.file.line_of(self.literal.start)}"


class CrewFiles:
    """The files that a crew had read when it began, as they are now."""

    def __init__(self, run: Run, owners: list[Json], inputs: Json, sources: list[str]) -> None:
        target = run.plan.target
        self._target, self._owners, self.inputs = target, owners, inputs
        self._unreadable: dict[str, str] = {}
        self._written: list[Written] = []
        places = [owner["where"][0] for owner in self._owners if owner.get("where")]
        paths = {name: Path(target.folder, name) for name in [*places, *sources, target.path] if "\0" not in name}
        for name in {path.resolve(): name for name, path in reversed(paths.items())}.values():
            if run.imported and not lies_inside(paths[name], Path.cwd()):  # a recording may be someone else's
                self._unreadable[Path(name).as_posix()] = "lies outside this directory, and only a recording names it."
            elif paths[name].suffix.lower() in FORMATS:
                self._read(Path(name).as_posix(), paths[name])
        self._follow_constants()
        self._entries: dict[Entry, list[Written]] = {}
        self._by_text: dict[tuple[str, str], list[Written]] = {}
        self._open_ended: dict[Written, list[str]] = {}
        for each in self._written:
            self._index(each)
        texts = {(key, owner[key]) for owner in self._owners for key in _KEYS & owner.keys()}
        self._fitting: dict[tuple[str, object], dict[Written, int]] = {text: self._fits(*text) for text in texts}
        self._claimed = {each for fits in self._fitting.values() for each in fits}
        names = [{each.name for each in fits} for fits in self._fitting.values()]
        self._in_file = Counter(name for found in names for name in found)
        self._in_folder = Counter(folder for found in names for folder in set(map(dirname, found)))

    def find(self, owner: Json, key: str) -> Written:
        """Where several fit, it goes by the entry's other keys and its name, and then by the rest of the crew."""
        fits = self._fitting[key, owner[key]]

        def rank(each: Written) -> tuple[object, ...]:
            names = [other.literal.value for other in self._entries[each.entry] if other.key == "name"]
            is_named = owner.get("name", 0) in (*names, each.literal.entry_name)
            near = self._begins_at(each, owner), self._in_file[each.name], self._in_folder[dirname(each.name)]
            return len(self._own_keys(each, owner)), is_named, fits[each], near

        ranked = sorted((each for each in fits if self._may_be_of(each, owner)), key=rank, reverse=True)
        if not ranked:
            raise DebuggerError(self._why_not_found(owner, key))
        if ranked[1:] and rank(ranked[0]) == rank(ranked[1]):
            raise DebuggerError(f"it is written at {ranked[0].place} and at {ranked[1].place}, and may be either.")
        return ranked[0]

    def users_of(self, written: Written) -> list[Json]:
        """The agents or tasks that get their text from one literal, as those that are made in a loop do."""
        users = []
        for owner in self._owners:
            if written in self._fitting.get((written.key, owner.get(written.key)), ()) and self._may_be_of(
                written, owner
            ):
                with suppress(DebuggerError):
                    users += [owner] if self.find(owner, written.key) is written else []
        return users

    def secrets_in(self, written: Written, shown: str) -> list[str]:
        """The parts of the literal that the run has hidden."""
        value = written.literal.value or ""
        hidden = between(MARK.split(one_line(shown)), one_line(fill(value, self.inputs))) or []
        return [each for each in hidden if each and each in value]

    def _read(self, name: str, path: Path) -> None:
        try:
            file = SourceFile(path)
        except LiteralError as error:
            self._unreadable[name] = str(error)
            return
        last = {(each.entry, usual_key(each.key)): each for each in file.literals}  # a repeated key: the last wins
        wanted = {*_KEYS, "name", CONSTANT}
        self._written += [
            Written(name, file, each, key, (name, entry)) for (entry, key), each in last.items() if key in wanted
        ]

    def _follow_constants(self) -> None:
        constants = [each for each in self._written if each.key == CONSTANT and each.literal.value is not None]
        naming = [each for each in self._written if each.key in _KEYS and each.literal.refers_to]
        for argument in naming:
            name = argument.literal.refers_to
            named = [each for each in constants if each.literal.entry_name == name]
            others = [each.place for each in naming if each.literal.refers_to == name and each is not argument]
            obstacle = f"{others[0]} uses {name} too" if others and len(named) == 1 else ""
            self._written += [
                replace(each, key=argument.key, entry=argument.entry, obstacle=obstacle) for each in named
            ]

    def _index(self, written: Written) -> None:
        """CrewAI and the run tidy spaces, so those don't count. An input that isn't text may be spelt otherwise."""
        self._entries.setdefault(written.entry, []).append(written)
        if (value := written.literal.value) is None or written.key not in _KEYS:
            return
        texts = template_parts(value)[0] if written.literal.is_template else [value]
        if len(texts) == 1:
            self._by_text.setdefault((written.key, one_line(fill(texts[0], self.inputs))), []).append(written)
        gaps = {name: each if isinstance(each, str) else "\0" for name, each in self.inputs.items()}
        parts = [part.strip() for part in one_line(fill("\0".join(texts), gaps)).split("\0")]
        if len(parts) > 1 and any(parts):
            self._open_ended[written] = parts

    def _fits(self, key: str, shown: str) -> dict[Written, int]:
        shown = one_line(shown)
        loose = [
            each for each, parts in self._open_ended.items() if each.key == key and between(parts, shown) is not None
        ]
        exact = self._by_text.get((key, shown), [])
        if len(around_secrets := MARK.split(shown)) > 1:
            texts = [text for text in self._by_text if text[0] == key and between(around_secrets, text[1])]
            exact = [each for text in texts for each in self._by_text[text]]
        return dict.fromkeys(loose, _LOOSE) | dict.fromkeys(exact, _EXACT)

    def _own_keys(self, written: Written, owner: Json) -> set[str]:
        """The keys under which the literal's entry has this owner's texts."""
        entry = self._entries[written.entry]
        return {each.key for each in entry if each in self._fitting.get((each.key, owner.get(each.key)), ())}

    def _may_be_of(self, written: Written, owner: Json) -> bool:
        """Not if its entry has another agent's or task's text, unless YAML's `<<` can carry it from there."""
        if written.file.has_merges:
            return True
        own = self._own_keys(written, owner)
        return not any(each.key not in own and each in self._claimed for each in self._entries[written.entry])

    def _begins_at(self, written: Written, owner: Json) -> bool:
        """Only the built-in engine knows the line for sure. On CrewAI it is found by a search for the text."""
        if self._target.engine != "builtin" or not owner.get("where"):
            return False
        name, line = owner["where"]
        return written.name == Path(name).as_posix() and written.file.line_of(written.literal.entry_start) - line in (
            0,
            1,
        )

    def _why_not_found(self, owner: Json, key: str) -> str:
        if not owner.get("where"):
            return "it is the framework's own text, and is not written in the project."
        if (name := Path(owner["where"][0]).as_posix()) in self._unreadable:
            return f"the file {name} {self._unreadable[name]}"
        taken = {each.entry for each in self._claimed if each.key == key}
        unused = (each for each in self._written if each.key == key and each.entry not in taken)
        beside = {each: count for each in unused if (count := len(self._own_keys(each, owner)))}
        if nearest := max(beside, key=beside.__getitem__, default=None):
            cause = nearest.literal.obstacle or "it has another text now, or the program changes it"
            return f"it can't be changed at {nearest.place}: {cause}."
        return "it is not written as one text in the project's files: they have changed, or the program works it out."


def between(parts: list[str], text: str) -> list[str] | None:
    """What lies between the parts, if the text begins with the first, ends with the last and has the rest in order."""
    if len(parts) == 1 or not (text.startswith(parts[0]) and text.endswith(parts[-1])):
        return [] if parts == [text] else None
    gaps, position, end = [], len(parts[0]), len(text) - len(parts[-1])
    for part in parts[1:-1]:
        if (at := text.find(part, position, end)) < 0:
            return None
        gaps.append(text[position:at])
        position = at + len(part)
    return [*gaps, text[position:end]] if position <= end else None
