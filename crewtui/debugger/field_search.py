"""Finding the literal that an agent's or a task's text came from. A run has only the text, with its inputs in."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ..definition.crew_parts import REQUIRED_KEYS, usual_key
from ..definition.literals.in_python import CONSTANT, template_parts
from ..definition.literals.literal import Literal, LiteralError
from ..definition.literals.source_file import FORMATS, SourceFile
from ..definition.placeholders import fill
from ..runs.errors import DebuggerError
from ..runs.run import Span
from ..wire.names import PLACEHOLDER, one_line
from ..wire.protocol import Json
from ..wire.secrets.marks import MARK

_KEYS = {key for keys in REQUIRED_KEYS.values() for key in keys}
_LOOSE, _EXACT = 1, 2


@dataclass(frozen=True, eq=False)
class Written:
    """A literal, in its file."""

    name: str  # of the file, from the project's folder
    file: SourceFile
    literal: Literal
    key: str  # as CrewAI spells it
    entry: tuple[str, object]  # for a constant, that of the argument which names it
    obstacle: str = ""

    @property
    def place(self) -> str:
        return f"{self.name}:{self.file.line_of(self.literal.start)}"


class CrewFiles:
    """The files that a crew had read when it began, as they are now."""

    def __init__(self, crew: Span) -> None:
        self.crew, target = crew, crew.run.plan.target
        self._owners: list[Json] = [*crew.request["agents"], *crew.request["tasks"]]
        self._inputs = crew.request["inputs"]
        self._unreadable: dict[str, str] = {}
        self._written: list[Written] = []
        places = [owner["where"][0] for owner in self._owners if owner.get("where")]
        for name in dict.fromkeys(
            Path(each).as_posix() for each in [*places, *crew.info.get("sources", []), target.path]
        ):
            if Path(name).suffix.lower() in FORMATS:
                self._read(name, Path(target.folder, name))
        self._follow_constants()
        self._fitting = {
            (id(owner), key): {
                each: fit for each in self._written if each.key == key and (fit := self._fit(each, owner[key]))
            }
            for owner in self._owners
            for key in _KEYS & owner.keys()
        }

    def find(self, owner: Json, key: str) -> Written:
        """Where several fit, it goes by the entry's other keys and its name, and then by the rest of the crew."""
        own = [self._fitting[id(owner), each] for each in _KEYS & owner.keys()]
        entries = Counter(entry for fits in own for entry in {each.entry for each in fits})
        names = [{each.name for each in fits} for fits in self._fitting.values()]
        in_file = Counter(name for found in names for name in found)
        in_folder = Counter(folder for found in names for folder in {Path(name).parent for name in found})
        named = {each.entry for each in self._written if each.key == "name" and each.literal.value == owner.get("name")}

        def rank(each: Written) -> tuple[object, ...]:
            is_named = each.entry in named or each.literal.entry_name == owner.get("name")
            return (
                entries[each.entry],
                is_named,
                fits[each],
                self._begins_at(each, owner),
                in_file[each.name],
                in_folder[Path(each.name).parent],
            )

        fits = self._fitting[id(owner), key]
        # A text that fits by chance lies in an entry whose other texts are someone else's.
        ranked = sorted((each for each in fits if not self._is_another(each, own)), key=rank, reverse=True)
        if not ranked:
            raise DebuggerError(self._why_not_found(owner, key, entries))
        if ranked[1:] and rank(ranked[0]) == rank(ranked[1]):
            raise DebuggerError(
                f"it is written at {ranked[0].place} and at {ranked[1].place}, and either may be meant."
            )
        return ranked[0]

    def users_of(self, written: Written) -> list[Json]:
        """The agents or tasks that get their text from one literal, as those that are made in a loop do."""
        users = []
        for owner in self._owners:
            if written in self._fitting.get((id(owner), written.key), ()):
                try:
                    users += [owner] if self.find(owner, written.key) is written else []
                except DebuggerError:
                    continue
        return users

    def secrets_in(self, written: Written, shown: str) -> list[str]:
        """The parts of the literal that the run has hidden."""
        value = written.literal.value or ""
        hidden = between(MARK.split(one_line(shown)), one_line(fill(value, self._inputs))) or []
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

    def _fit(self, written: Written, shown: str) -> int:
        """CrewAI and the run tidy spaces, so those don't count. An input that isn't text may be spelt otherwise."""
        if (value := written.literal.value) is None:
            return 0
        shown = one_line(shown)
        texts = template_parts(value)[0] if written.literal.is_template else [value]
        if len(texts) == 1 and between(MARK.split(shown), one_line(fill(texts[0], self._inputs))) is not None:
            return _EXACT
        plain = {name: each for name, each in self._inputs.items() if isinstance(each, str)}
        open_ended = PLACEHOLDER.sub(
            lambda found: "\0" if found[1] in self._inputs else found[0], fill("\0".join(texts), plain)
        )
        parts = [part.strip() for part in one_line(open_ended).split("\0")]
        return _LOOSE if len(parts) > 1 and any(parts) and between(parts, shown) is not None else 0

    def _is_another(self, written: Written, own: list[dict[Written, int]]) -> bool:
        """Whether most of its entry's texts don't fit. One may not, if it is inherited or the program replaces it."""
        fitting = {each.key for fits in own for each in fits if each.entry == written.entry}
        others = [each for each in self._written if each.entry == written.entry and each.key in _KEYS - fitting]
        claimed = {each for fits in self._fitting.values() for each in fits}
        inherits = written.file.path.suffix != ".py" and "<<" in written.file.text
        return not inherits and any(each in claimed for each in others)

    def _begins_at(self, written: Written, owner: Json) -> bool:
        """Only the built-in engine knows the line for sure. On CrewAI it is found by a search for the text."""
        if self.crew.run.plan.target.engine != "builtin" or not owner.get("where"):
            return False
        name, line = owner["where"]
        return written.name == Path(name).as_posix() and written.file.line_of(written.literal.entry_start) - line in (
            0,
            1,
        )

    def _why_not_found(self, owner: Json, key: str, entries: Counter[tuple[str, object]]) -> str:
        if not owner.get("where"):
            return "it is the framework's own text, and is not written in the project."
        if (name := Path(owner["where"][0]).as_posix()) in self._unreadable:
            return f"{name} {self._unreadable[name]}"
        beside = [each for each in self._written if each.key == key and entries[each.entry]]
        if nearest := max(beside, key=lambda each: entries[each.entry], default=None):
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
