"""The commands that record a program where it really runs."""

from .shared import Command


def add(command: Command) -> None:
    pass
