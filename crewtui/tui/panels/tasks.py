"""The Tasks panel."""

from __future__ import annotations

from ...analysis import words
from ...runs.edits import task_pin
from ...runs.run import TaskEntry
from ..paint import Piece
from ..view import MARKS
from ..widgets import Row, RowList


class TasksPanel(RowList[TaskEntry]):
    BORDER_TITLE = "Tasks"
    HELP = "✓ done   ▶ current   ○ waiting   - skipped   ✗ failed\n"
    HELP += "● breakpoint   ✎ edited   ! has a finding   ┐┘ run at once"

    def __init__(self) -> None:
        super().__init__(id="tasks")
        self._jumps = 0
        self._flagged: set[TaskEntry | None] = set()
        self._edited: set[str] = set()

    def sync(self) -> None:
        view = self.view
        self.when_empty = "loading…" if view.state.loading else "no task yet"
        tasks = view.run.tasks if view.run else []
        jumped, self._jumps = view.jumps != self._jumps, view.jumps
        self._flagged = {finding.span.task for finding in view.found}
        self._edited = {str(edit.task) for edit in view.run.plan.edits if edit.what != "skip"} if view.run else set()
        self.show(tasks[:], view.task.number - 1 if jumped and view.task else None)

    def moved(self) -> None:
        if self.current:
            self.view.select(self.current, jump=True)
            self.host.sync()

    def row(self, task: TaskEntry) -> Row:
        view = self.view
        progress = view.progress(task.span)
        stops = view.session.breakpoints.on("task", task.name, task.number)
        name = (
            f" {task.label}",
            "bold" if progress in ("paused", "running") else "muted" if progress == "skipped" else "",
        )
        left = [("●" if stops else " ", "bad"), (" ", ""), MARKS[progress], name]
        left += [(" ✎", "edit")] if self._edited & {task.place, task.name} else []
        left += [(" !", "warn bold")] if task in self._flagged else []
        return left, [self._remark(task), (self._lane(task), "accent")]

    def _remark(self, task: TaskEntry) -> Piece:
        view = self.view
        assert view.run and view.tally
        progress = view.progress(task.span)
        if progress in ("waiting", "paused"):
            if pin := task_pin(view.run.plan.edits, task):
                return ("will be skipped", "warn") if pin.what == "skip" else ("supplied", "edit")
            return "conditional" if task.outline.get("conditional") else "", "faint"
        if task.span and progress in ("done", "skipped") and task.span.source != "live":
            return ("supplied", "edit") if task.span.source == "given" else (task.span.source, "muted")
        usage = view.tally.tasks.get(task)
        return (
            ("failed", "bad")
            if progress == "failed"
            else (words.tokens(usage.tokens) if usage and usage.tokens else "", "muted")
        )

    def _lane(self, task: TaskEntry) -> str:
        if not task.outline.get("is_async"):
            return ""
        above, below = (
            0 <= index < len(self.items) and self.items[index].outline.get("is_async", False)
            for index in (task.number - 2, task.number)
        )
        return " ┤" if above and below else " ┘" if above else " ┐" if below else " ╴"
