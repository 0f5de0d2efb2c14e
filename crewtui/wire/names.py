"""How tasks, agents, tools and objects are named. Both runtimes and the debugger must agree on it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")  # {city}, to be filled from a crew's inputs
OBJECT_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}(?=>|, file )")  # as in <Tool object at 0x7f3a2c001230>
_SURROGATES = re.compile("[\ud800-\udfff]")


def one_line(name: object) -> str:
    """A name with single spaces, and without the lone surrogates that SQLite can't store."""
    line = " ".join(str(name).split())
    return line if line.isascii() else _SURROGATES.sub("\ufffd", line)


def name_tasks(tasks: Iterable[tuple[str | None, str | None]]) -> list[str]:
    """The names of a crew's tasks, from each one's own name and its agent's role.

    An unnamed task is called after its agent and its rank among that agent's unnamed tasks, such as `Writer 2`, so
    that rewording it doesn't rename it.
    """
    ranks: Counter[str] = Counter()
    names = []
    for name, role in tasks:
        owner = one_line(role) if role else "task"
        ranks[owner] += not name
        names.append(one_line(name or f"{owner} {ranks[owner]}"))
    return names


def plain_name(name: str) -> str:
    """A tool's name in lower-case letters and digits, since providers and CrewAI each spell it in their own way."""
    return re.sub(r"[\W_]", "", name.lower())


def words_in(name: str) -> list[str]:
    """The words of a name such as `sendMail` or `/v1/send_mail`, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
