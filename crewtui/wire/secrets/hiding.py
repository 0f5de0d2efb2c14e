"""Replacing secrets with marks, and turning marks back."""

from __future__ import annotations

import functools
import itertools
import json
import operator
import threading
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from . import patterns
from .known import KnownValues
from .marks import BARE_MARK, LOST_SECRET, MARK, MARK_START, PLACEHOLDER_PREFIX, mark_for, with_bare_marks
from .names import SHORTEST, is_credential, is_credential_name, sort_of
from .patterns import Place
from .values import named_texts, secrets_of_credential, secrets_of_setting

T = TypeVar("T")

_REMEMBERED_CHARACTERS = 16_000_000
_REPEATED_LISTS = ("messages", "tools")  # each turn of an agent's loop sends these again


class Hidden(NamedTuple):
    """What it takes to turn marks back. A `value` is hidden wherever it appears, and a `text` was found by shape."""

    sort: Literal["value", "text"]
    text: str


class Secrets:
    """Any thread may use it."""

    def __init__(self, environment: Mapping[str, str], salt: str = "") -> None:
        self._salt = salt
        self._lock = threading.RLock()
        self._known = KnownValues()
        self._plain: set[str] = set()  # passwords that are ordinary words
        self._texts: dict[str, str] = {}  # by mark
        self._numbers: dict[str, str] = {}  # those marks that stand for a JSON number, and not for a text
        self._sources: dict[str, Hidden] = {}  # by mark, for those that don't come from the environment
        self._used: dict[Hidden, None] = {}
        self._taken: set[Hidden] = set()
        self._taken_over = 0  # how much the other one knew at the last `take_over`
        self._learnt: list[str] = []
        self._scrubbed: dict[str, tuple[str, int]] = {}  # with the number of forms that were known at the time
        self._scrubbed_characters = 0
        self._last_lists: dict[object, tuple[int, list[Any], list[Any]]] = {}  # as `_scrubbed`, with the real items
        self.learn(dict(environment))
        self._learnt.clear()
        self._sources.clear()

    # Learning

    def use_salt(self, salt: str) -> None:
        """Call it before anything is hidden or learnt, beyond the environment."""
        self._salt = salt
        self._texts, self._numbers = {}, {}
        self._note_marks(self._known.forms)

    def add(self, credential: str) -> None:
        for secret in secrets_of_credential(credential):
            self._add(secret)

    def learn(self, settings: object) -> None:
        """Take the credentials out of variables, inputs or arguments."""
        for name, value in named_texts(settings):
            if with_bare_marks(value) == BARE_MARK:
                continue
            found = secrets_of_setting(name, value)
            if not found and len(value) >= SHORTEST and value not in self._plain and is_credential(name, value):
                self._plain.add(value)
                self._forget_scrubbed()
            for secret in found:
                self._add(secret)

    def recall(self, hidden: Iterable[Hidden]) -> None:
        """Take over what an earlier run hid."""
        for each in hidden:
            if each.sort == "value":
                self._add(each.text)
            else:
                self._mark(each.text)

    def take_over(self, other: Secrets) -> None:
        """Hide all that `other` hides, too. It is quick, but those marks can't be turned back."""
        if self._taken_over != (size := len(other._known.forms) + len(other._plain)):
            with other._lock, self._lock:
                self._learnt += self._known.take_over(other._known)
                self._numbers |= other._numbers
                self._plain |= other._plain
                self._forget_scrubbed()
                self._taken_over = size

    def alias(self, mark: str, text: str) -> None:
        """Turn back a mark that was made some other way."""
        self._texts[mark] = text

    def sources(self) -> list[Hidden]:
        """All that it knows beyond the environment."""
        with self._lock:
            return list(dict.fromkeys(self._sources.values()))

    def take_used(self) -> list[Hidden]:
        """The `sources` that have been hidden or turned back since the last call."""
        if not self._used:
            return []
        with self._lock:
            used = [each for each in self._used if each not in self._taken and PLACEHOLDER_PREFIX not in each.text]
            self._taken.update(used)
            self._used.clear()
            return used

    @property
    def has_learnt(self) -> bool:
        return bool(self._learnt)

    def take_learnt(self) -> list[str]:
        """Each form of the secrets that are new since the last call."""
        with self._lock:
            learnt, self._learnt = self._learnt, []
            return learnt

    # Hiding

    def scrub(self, data: T) -> T:
        """A string or JSON data, with marks that `restore` turns back exactly."""
        with self._lock:
            scrubbed: T = self._scrub(data)
            return scrubbed

    def scrub_to_show(self, text: str) -> str:
        """Hide secrets in text that only people read.

        Parts of long keys are hidden too, since a log wraps and shortens lines.
        """
        return self.marked(text, self.places_to_show(text))

    def scrub_for_good(self, text: str) -> str:
        return with_bare_marks(self.scrub_to_show(text))

    def may_be_in(self, json_line: str) -> bool:
        """False only if `scrub` would find nothing in the data. It is several times quicker."""
        return patterns.has_cue(json_line) or self._known.may_be_in(json_line)

    def are_in(self, text: str) -> bool:
        with self._lock:
            return bool(self._places(text))

    def places_to_show(self, text: str) -> list[Place]:
        with self._lock:
            return _merged(text, [*self._places(text), *self._known.pieces(text)])

    def marked(self, text: str, places: list[Place]) -> str:
        return _replaced(text, places, [mark_for(text[start:end], self._salt) for start, end in places])

    def unfinished_from(self, text: str) -> int:
        with self._lock:
            return self._known.unfinished_from(text)

    # Turning back

    def restore(self, json_text: str) -> str:
        """A mark that it doesn't know becomes a placeholder, which the program is not allowed to send."""
        if MARK_START not in json_text:
            return json_text
        with self._lock:
            if self.lost_in(json_text):
                self._add(LOST_SECRET)
            for mark, digits in self._numbers.items():
                json_text = json_text.replace(f'"{mark}"', digits)
            return MARK.sub(lambda found: json.dumps(self._texts.get(found[0], LOST_SECRET))[1:-1], json_text)

    def lost_in(self, json_text: str) -> list[str]:
        """The marks that it can't turn back."""
        with self._lock:
            marks = MARK.findall(json_text)
            self._note_use(marks)
            return [mark for mark in marks if mark not in self._texts]

    def _add(self, secret: str) -> None:
        with self._lock:
            if forms := self._known.add(secret):
                self._sources |= dict.fromkeys(self._note_marks(forms), Hidden("value", secret))
                self._learnt += forms

    def _note_marks(self, forms: list[str]) -> list[str]:
        numbers = {self._number_mark(form): form for form in forms if form.isdecimal()}
        marks = {mark_for(form, self._salt): form for form in forms} | numbers
        self._numbers |= numbers
        self._texts |= marks
        return list(marks)

    def _number_mark(self, digits: str) -> str:
        return mark_for(f"the number {digits}", self._salt)

    def _mark(self, text: str) -> str:
        with self._lock:
            if (mark := mark_for(text, self._salt)) not in self._texts:
                self._texts[mark], self._sources[mark] = text, Hidden("text", text)
            return mark

    def _note_use(self, marks: list[str]) -> None:
        self._used.update((self._sources[mark], None) for mark in marks if mark in self._sources)

    def _scrub(self, data: Any, name: object = None) -> Any:
        if isinstance(data, str):
            if len(data) < SHORTEST:
                return data
            if _labels_a_credential(name):
                return self._with_marks(data, label=f'{name}: "')
            return self._scrub_once(data)
        if isinstance(data, dict):
            return {key if _is_field(key) else self._scrub(key): self._scrub(value, key) for key, value in data.items()}
        if name in _REPEATED_LISTS and isinstance(data, list):
            return self._scrub_repeated(name, data)
        if isinstance(data, (list, tuple)):
            return [self._scrub(item, _name_before(data, index)) for index, item in enumerate(data)]
        # A short number may be a count that happens to equal someone's password.
        is_known = self._numbers and isinstance(data, int) and 0 < data < 10**40 and str(data) in self._known
        if is_known and (data >= 10**7 or sort_of(str(name))):
            self._note_use([mark := self._number_mark(str(data))])
            return mark
        return data

    def _scrub_repeated(self, name: object, items: list[Any]) -> list[Any]:
        """The items that the last list of this name began with are not gone through again."""
        known = len(self._known.forms)
        checked, last, scrubbed = self._last_lists.get(name, (known, [], []))
        can_reuse = checked == known and set(map(type, items)) == {dict}  # a text's neighbour may be its name
        same = sum(itertools.takewhile(bool, map(operator.eq, items, last))) if can_reuse else 0
        rest = (self._scrub(items[index], _name_before(items, index)) for index in range(same, len(items)))
        scrubbed = [*scrubbed[:same], *rest]
        self._last_lists[name] = known, list(items), scrubbed
        return list(scrubbed)

    def _with_marks(self, text: str, label: str = "") -> str:
        """`label` names the field that holds the text. Shapes see it as if it stood in front."""
        if not (found := self._places(label + text)):
            return text
        places = _merged(text, [(start - len(label), end - len(label)) for start, end in found if start >= len(label)])
        marks = [self._mark(text[start:end]) for start, end in places]
        self._note_use(marks)
        return _replaced(text, places, marks)

    def _scrub_once(self, text: str) -> str:
        """Each turn of a conversation repeats the ones before, so results are remembered."""
        forms = self._known.forms
        scrubbed, checked = self._scrubbed.get(text) or ("", -1)
        if checked == len(forms):
            return scrubbed
        if checked < 0 or any(form in text for form in forms[checked:]):
            if self._scrubbed_characters > _REMEMBERED_CHARACTERS:
                self._forget_scrubbed()
            scrubbed = self._with_marks(text)
            self._scrubbed_characters += len(text) + 100
        self._scrubbed[text] = scrubbed, len(forms)
        return scrubbed

    def _forget_scrubbed(self) -> None:
        self._scrubbed, self._scrubbed_characters, self._last_lists = {}, 0, {}

    def _places(self, text: str) -> list[Place]:
        return [*patterns.places(text, self._plain), *self._known.places(text)]


@functools.lru_cache(maxsize=4096)
def _is_field(key: object) -> bool:
    """The names of a message's own fields stay, even if someone's password is one of them."""
    return isinstance(key, str) and len(key) < 20 and key.islower() and key.replace("_", "").isalpha()


@functools.lru_cache(maxsize=4096)
def _labels_a_credential(name: object) -> bool:
    return isinstance(name, str) and len(name) < 64 and ":" not in name and is_credential_name(name)


def _name_before(items: Any, index: int) -> object:
    """The name of a list's item, if the item before it is a command's option or a header's name."""
    before = items[index - 1] if index else None
    return before if isinstance(before, str) and (len(items) == 2 or before.startswith("--")) else None


def _merged(text: str, places: list[Place]) -> list[Place]:
    """Sort the places and join those that overlap. Any that touch an existing mark are dropped."""
    if places and MARK_START in text:
        in_marks = {at for mark in MARK.finditer(text) for at in range(*mark.span())}
        places = [place for place in places if in_marks.isdisjoint(range(*place))]
    merged: list[Place] = []
    for start, end in sorted(places):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _replaced(text: str, places: list[Place], marks: list[str]) -> str:
    parts, done = [], 0
    for (start, end), mark in zip(places, marks, strict=True):
        parts += [text[done:start], mark]
        done = end
    return "".join([*parts, text[done:]]) if places else text
