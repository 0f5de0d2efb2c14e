"""The tools that make many runs. A method's docstring is what the assistant is told about it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..analysis.bisecting import forecast, new_bisection, outcome_lines, try_line
from ..analysis.findings import findings
from ..analysis.profile import spent_since_launch
from ..analysis.styled import Line, plain
from ..analysis.suite_report import ended, suite_lines, summary
from ..debugger.suites.cases import default_file
from ..debugger.suites.suite import Suite, SuiteOptions
from ..runs.errors import DebuggerError
from ..runs.plan import Policy
from . import answers
from .arguments import Dollars, Text, Tokens, Writes
from .calls import CALL
from .driver import TICK, Driver
from .paging import paged

Several = Annotated[list[str] | None, BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_REMINDER = 10  # ticks after which progress is reported again, so that the client doesn't give up


class BatchTools:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._allowance = driver, driver.allowance
        self._last: dict[str, list[Line]] = {}  # each tool's answer, so that a later page runs nothing

    async def test(
        self,
        cases: str = "",
        k: Text = "",
        expect: Several = None,
        model: Several = None,
        n: Annotated[int | None, Field(ge=1)] = None,
        target: str = "",
        python: str = "",
        offline: bool = False,
        tools: Writes = None,
        max_cost: Dollars = None,
        max_tokens: Tokens = None,
        page: int = 1,
    ) -> str:
        """Run a file of cases (cases.yaml), paying only for what changed. `k`: only the cases whose names hold it.

        A case has a name, inputs and expect, as in `"4,380" in result`.
        """
        if page != 1:
            return self._later_page("test", page)
        async with self._driver.turn():
            policy = Policy(offline, await self._answer_for_writes(tools, "every case of a test"))
            if self._allowance.is_spent and not offline:
                await self._allowance.ask_for_more()
            self._allowance.limit(policy, max_cost, max_tokens)
            options = SuiteOptions(
                target or None, python=python or None, models=model or (), repeats=n, expect=expect or (), only=k
            )
            suite = Suite(self._driver.workspace.journal, default_file(Path(cases)), options, policy, findings)
            with self._charging():
                await _in_a_thread(suite.run, suite.cancel, lambda: f"{len(ended(suite))} of {len(suite.trials)} runs")
            return self._first_page("test", [[summary(suite)], [], *suite_lines(suite)])

    async def bisect(
        self,
        expect: Several = None,
        run: Text = "last",
        tools: Writes = None,
        max_cost: Dollars = None,
        max_tokens: Tokens = None,
        page: int = 1,
    ) -> str:
        """Name the step that made a run fail `expect`, such as `"4,380" in result`, by fresh tries.

        It costs several whole runs.
        """
        if page != 1:
            return self._later_page("bisect", page)
        async with self._driver.turn():
            failed, journal = self._driver.find_run(run), self._driver.workspace.journal
            if tools == "rerun":  # with any other answer, a bisection makes no write, as by default
                tools = await self._answer_for_writes(tools, "every try of a bisection")
            policy = Policy(tools=tools)
            self._allowance.limit(policy, None, None)
            planned = new_bisection(journal, failed, expect or (), policy)
            if planned.failure and planned.usual_cost.excess(policy):
                await self._allowance.ask_for_more(plain(forecast(planned)))
            self._allowance.limit(policy, max_cost, max_tokens)
            bisection = new_bisection(journal, planned.run, expect or (), policy)

            def latest() -> str:
                return plain([try_line(bisection, bisection.tries[-1])] if bisection.tries else forecast(bisection))

            with self._charging():
                await _in_a_thread(lambda: list(bisection.results()), bisection.cancel, latest)
            return self._first_page("bisect", list(outcome_lines(bisection)))

    @contextmanager
    def _charging(self) -> Iterator[None]:
        """The journal is asked, since it also has the calls of the runs that a cancel cuts short."""
        journal = self._driver.workspace.journal
        before = spent_since_launch(journal)
        try:
            yield
        finally:
            after = spent_since_launch(journal)
            self._allowance.charge(max(after.priced - before.priced, 0), max(after.tokens - before.tokens, 0))

    async def _answer_for_writes(self, asked: Writes, where: str) -> Any:
        """No run of a batch can wait, so the person is asked beforehand."""
        if asked is None or self._allowance.may_decide:
            return asked
        question = f"The assistant proposes `{asked}` for each write, such as a mail, in {where}. What should happen?"
        explained = f"{question}\n\n{answers.WRITE_CHOICES_EXPLAINED}"
        if answer := await CALL.get().ask_the_person(explained, answers.WRITE_CHOICES):
            return answer
        raise DebuggerError(f"nothing was run. {answers.NO_ANSWER} They can run that command in a terminal.")

    def _first_page(self, tool: str, lines: list[Line]) -> str:
        self._last[tool] = [[self._allowance.way_to_more], *lines] if self._allowance.is_spent else lines
        return paged(self._last[tool])

    def _later_page(self, tool: str, page: int) -> str:
        if tool not in self._last:
            raise DebuggerError(f"there is no answer of {tool} to read on in.")
        return paged(self._last[tool], page)


async def _in_a_thread(work: Callable[[], object], cancel: Callable[[], None], progress: Callable[[], str]) -> None:
    """If the call is cancelled, so is the work, and its processes have ended by the time this returns."""
    working, told, ticks = asyncio.get_running_loop().run_in_executor(None, work), "", 0
    try:
        while not working.done():
            if (message := progress()) != told or ticks % _REMINDER == 0:
                await CALL.get().report(told := message)
            ticks += 1
            await asyncio.wait([working], timeout=TICK)
    finally:
        if not working.done():
            cancel()
            await asyncio.wait([working])
    working.result()
