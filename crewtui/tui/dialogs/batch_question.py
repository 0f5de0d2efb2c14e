"""Asking once about a write that every run of a batch would make."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...debugger.state import Question
from ...runs.plan import ToolPolicy
from ..document import paragraph
from .picker import Picker, choice
from .write_question import warning


def batch_question(question: Question, noun: str, answer: Callable[[ToolPolicy], object]) -> Picker:
    choices = [
        choice("Use its recorded result", partial(answer, "reuse")),
        choice(f"Run it in every {noun}", partial(answer, "rerun")),
        choice("Leave it out, and say that it succeeded", partial(answer, "stub")),
    ]
    offered = choices if question.record else choices[:0:-1]  # the first is one that makes no write
    return Picker(f"Run {question.span.name} in the {noun}s?", [paragraph(warning(question))], offered)
