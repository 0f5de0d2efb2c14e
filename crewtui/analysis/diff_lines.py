"""The differences between two runs, as the lines that `diff` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..wire.protocol import Json
from .diff import CHANGE_STYLES, SAME_RUNS, TaskDiff, bracketed, changes, diff_report, unchanged_tasks
from .rewrite_lines import rewrite_lines
from .rewrites import rewrite
from .styled import Line


def diff_lines(diffs: list[TaskDiff], stat: bool = False, in_columns: bool = True) -> Iterator[Line]:
    """With `stat`, a changed task gets one line, which counts the words that changed in its output.

    Prose that was rewritten is set side by side, unless the reader has no use for columns.
    """
    compared = _compared if in_columns else lambda old, new: [marked_changes(old, new)]
    changed = [diff for diff in diffs if diff.first]
    for diff in changed:
        assert diff.first
        lead = "first difference: " if diff is changed[0] else ""
        title: Line = [(f"{lead}{diff.name}{diff.first.where}", "bold"), f": {diff.first.explanation}  "]
        if stat:
            added, removed = _changed_words(diff)
            amount = f"output +{added:,} -{removed:,} words" if added or removed else "same output"
            yield [*title, f"{amount}  ", (diff.figures(), "dim")]
            continue
        yield [*title, (diff.figures(), "dim")]
        yield from compared(*diff.first.texts())
        if outputs := diff.outputs():
            first, *rest = compared(*outputs) if outputs[0] != outputs[1] else [["the same"]]
            yield from [[("output: ", "dim"), *first], *rest]
        yield []
    if same := unchanged_tasks(diffs):
        yield [(f"unchanged: {same}" if changed else SAME_RUNS, "dim")]


def stat_report(diffs: list[TaskDiff]) -> Json:
    report = diff_report(diffs)
    for task, diff in zip(report["tasks"], diffs, strict=True):
        task["words_added"], task["words_removed"] = _changed_words(diff)
    return report


def marked_changes(old: str, new: str) -> Line:
    return [(bracketed(change, text), CHANGE_STYLES[change]) for change, text in changes(old, new)]


def _compared(old: str, new: str) -> list[Line]:
    return list(rewrite_lines(found)) if (found := rewrite(old, new)) else [marked_changes(old, new)]


def _changed_words(diff: TaskDiff) -> tuple[int, int]:
    """How many words its output has gained, and how many it has lost."""
    counts: Counter[str] = Counter()
    for change, text in changes(*(diff.outputs() or diff.first.texts())) if diff.first else ():
        counts[change] += len(text.split())
    return counts["added"], counts["removed"]
