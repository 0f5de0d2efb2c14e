"""The tools that only read. A method's docstring is what the assistant is told about it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice

from ..analysis import words
from ..analysis.diff import diff_runs
from ..analysis.diff_lines import diff_lines
from ..analysis.find import find as find_in_run
from ..analysis.findings import findings
from ..analysis.profile import profile_lines, profile_of
from ..analysis.report import BRIEF
from ..analysis.run_lines import ending_lines, find_span, finding_lines, heading_lines, span_lines, tree_lines
from ..analysis.run_tree import described_tree, when_and_cost
from ..analysis.styled import Line
from ..analysis.trail_lines import trail_lines
from ..analysis.why import why
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..runs.run import Run
from .arguments import Text
from .driver import Driver
from .paging import paged

_MOST_HITS = 1000
_WIDTH = 80  # columns of a table


class ReadingTools:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def runs(self, find: Text = "", page: int = 1) -> str:
        """List the runs, newest first. `find`: only those whose inputs, label, result or trace id hold it."""
        with closing(Workspace()) as workspace:
            tree = described_tree(workspace.runs(find))
            lines: list[Line] = [[f"{lead}{r.id} {r.status} {when_and_cost(r)} {about}"] for lead, r, about in tree]
        return paged(lines or [["No run holds that text." if find else "No runs yet."]], page)

    def show(
        self,
        run: Text = "last",
        span: int | None = None,
        find: Text = "",
        log: bool = False,
        brief: bool = False,
        all: bool = False,
        page: int = 1,
    ) -> str:
        """A run's result, findings and numbered spans.

        Or one `span` in full, the spans in which to `find` a text, or the program's `log`. `all` adds routine requests.
        """
        with self._driver.reading(run) as shown:
            if span is not None:
                return paged(span_lines(find_span(shown, span), findings(shown)), page)
            if find.strip():
                return paged(list(_hit_lines(shown, find)) or [[f"That text is nowhere in run {shown.id}."]], page)
            if log:
                return paged([[words.without_colours(shown.log) or "The program printed nothing."]], page)
            found = findings(shown)
            top = chain(heading_lines(shown), ending_lines(shown, BRIEF), finding_lines(found), [[]])
            return paged(chain(top, tree_lines(shown, found, all, brief)), page)

    def why(self, text: Text, run: Text = "last", span: int = 0, page: int = 1) -> str:
        """Where a figure or phrase entered the run, and each span that passed it on. Start here for a wrong answer.

        `span`: trace it back from that span.
        """
        with self._driver.reading(run) as traced:
            trail = why(traced, text, find_span(traced, span) if span else None)
            return paged(trail_lines(trail), page) if trail else f"That text is nowhere in run {traced.id}."

    def diff(self, old: Text = "", new: Text = "last", stat: bool = False, page: int = 1) -> str:
        """What differs between two runs, first difference first.

        `old` defaults to the run that `new` replays. `stat`: a line for each task.
        """
        with self._driver.reading(new) as second:
            if not (old or second.plan.base):
                raise DebuggerError(f"run {second.id} replays no other, so give `old`.")
            with self._driver.reading(old or str(second.plan.base)) as first:
                return paged(diff_lines(diff_runs(first, second), stat, in_columns=False), page)

    def profile(self, run: Text = "last", page: int = 1) -> str:
        """Where the run's time, tokens and money went, by agent, task and tool."""
        with self._driver.reading(run) as measured:
            return paged(profile_lines(profile_of(measured), _WIDTH), page)


def _hit_lines(run: Run, text: str) -> Iterator[Line]:
    for hit in islice(filter(None, find_in_run(run, text, run.now)), _MOST_HITS):
        excerpt = words.squeezed(hit.before + hit.match + hit.after)
        yield [f"{hit.span.id} {hit.span.label} {'result' if hit.in_result else 'request'}: {excerpt}"]
