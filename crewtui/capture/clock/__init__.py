"""The clock and chance, where the project's code reads them. A replay is given what its recording read."""

from .. import generated_ids
from . import archives, chance, moments, readers

__all__ = ["install", "readers"]


def install() -> None:
    for part in (readers, moments, chance, archives, generated_ids):
        part.install()
