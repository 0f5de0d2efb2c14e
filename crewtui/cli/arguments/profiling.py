"""The commands that single out a step: the one that broke a run, or the one that cost most."""

from .shared import Command


def add(command: Command) -> None:
    pass
