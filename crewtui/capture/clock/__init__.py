"""Recording the time, random numbers and ids that the project's code reads, so that a replay gets the same ones.

`moments` wraps the clock and `chance` wraps the random generators. `readers` works out which code is asking.
"""

from .. import generated_ids
from . import archives, chance, moments, readers

__all__ = ["install", "readers"]


def install() -> None:
    for part in (readers, moments, chance, archives, generated_ids):
        part.install()
