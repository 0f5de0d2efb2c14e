"""The server's one session: keeping it warm between calls, waiting for it, and taking its questions to the person."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress

from ..analysis.progress import Progress, waiting_for
from ..analysis.styled import plain
from ..analysis.totals import Tally, Totals
from ..debugger.breakpoints import Breakpoints
from ..debugger.session import Session
from ..debugger.state import Question
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..runs.plan import Policy, Target
from ..runs.run import Run, Span
from . import answers
from .allowance import Allowance
from .calls import CALL, Call

TICK = 1  # seconds between reports of progress


class Driver:
    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self.breakpoints = Breakpoints(None)  # they outlive a session
        self.session: Session | None = None
        self.workspace = Workspace()
        self._turn = asyncio.Lock()
        self._working: Call | None = None
        self._progress = Progress()
        self._limits: tuple[float | None, int | None] = (None, None)  # the assistant's own, for the current run
        self._charged: tuple[Run | None, Totals] = (None, Totals())  # the current run, and what it has paid for

    def close(self) -> None:
        if self.session:
            self.session.close()
            self.session = None

    @contextmanager
    def reading(self, reference: str) -> Iterator[Run]:
        """A run as the journal has it now, since other processes add runs too. A paused one is read as it stands."""
        if live := self._live_run(reference):
            yield live
        else:
            with closing(Workspace()) as workspace:
                yield workspace.find_run(reference)

    def find_run(self, reference: str) -> Run:
        """A run to work on. The session's own is the very object that it has."""
        return self._live_run(reference) or self.workspace.find_run(reference)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """One tool at a time runs the program. If its call is cancelled, the run is stopped, resumably."""
        if self._working and self._working.question_id:  # the client has moved on without replying
            self._working.cancel()
        async with self._turn:
            self._working = CALL.get()
            if self.session is None:  # the project may have had no journal when it was last looked at
                self.workspace.close()
                self.workspace = Workspace()
            try:
                yield
            except DebuggerError:
                raise  # a refusal changes nothing
            except BaseException:
                self.stop()
                raise
            finally:
                self._charge()
                self._working = None

    def session_for(self, target: Target, asked: Policy | None) -> Session:
        """The session, ready to start a run with what the allowance permits of `asked`, or else as the last one."""
        if self.session is None or self.session.target != target:
            self.close()
            self.session = self.workspace.session(target, Policy(keeps_warm=True))
        policy = self.session.policy
        if asked:
            policy.offline, policy.real_clock = asked.offline, asked.real_clock
            policy.tools = asked.tools if self.allowance.may_decide else None
            policy.settled.clear()
            self._limits = asked.max_cost, asked.max_tokens
        self.allowance.limit(policy, *self._limits)
        self._copy_breakpoints(self.session)
        return self.session

    def session_on(self, span: Span, what: str | None) -> Session:
        """The session, made ready to edit a span, which may belong to a past run. With None, it is the source."""
        run, session = span.run, self.session
        if session and what and run is session.run and not session.forks_to_edit(span, what):
            return self.paused_session()
        session = self.session_for(run.plan.target, None if session and run is session.run else Policy())
        if run is not session.run:
            self._charged = run, Tally(run).seek().live  # it was paid for long ago
            session.view(run)
        return session

    def paused_session(self) -> Session:
        """The session, made ready to go on with its run."""
        if self.session is None or self.session.stop is None:
            raise DebuggerError("no run is paused. Set a breakpoint and then call run or replay, or make an edit.")
        self._copy_breakpoints(self.session)
        self.allowance.limit(self.session.policy, *self._limits, self._charge())
        return self.session

    async def settle(self) -> str:
        """Wait until the run has paused or ended, and say where it stands."""
        session = self.session
        assert session
        while True:
            await self._wait(session)
            question = session.question
            if question is None or answers.is_for_the_assistant(question, self.allowance):
                return answers.standing(session.state, self.allowance)
            if not await self._put_to_the_person(session, question):
                self.stop()
                return answers.standing(session.state, self.allowance, question)

    def _live_run(self, reference: str) -> Run | None:
        state = self.session.state if self.session else None
        run = state.run if state and state.live else None
        return run if run and reference in ("last", str(run.id)) else None

    async def _wait(self, session: Session) -> None:
        call, is_settled = CALL.get(), False
        while not is_settled:
            with suppress(TimeoutError):
                is_settled = bool(await asyncio.to_thread(session.wait, TICK))
            state = session.state
            if news := list(self._progress.news(state)):
                await call.report(plain(news[-1:]).strip())
            elif (wait := self._progress.longest_wait(state))[1] >= 1 and not is_settled:
                await call.report(waiting_for(state, *wait))

    async def _put_to_the_person(self, session: Session, question: Question) -> bool:
        """Returns whether the run goes on."""
        if question.about == "budget":
            self._charge()
            if not (self.allowance.is_spent and await self.allowance.ask_for_more()):
                return False
            self.paused_session().carry_on()
            return True
        if question.about == "offline":
            return False
        choices = answers.WRITE_CHOICES if question.about == "tool" else ()
        answer = await CALL.get().ask_the_person(answers.for_the_person(question), choices)
        if answer is not None:
            session.answer(answer)
        return answer is not None

    def stop(self) -> None:
        """End the run. A replay goes on from there."""
        if self.session and self.session.run:
            self.session.view(self.session.run)  # this keeps the warm process
        else:
            self.close()

    def _charge(self) -> Totals:
        """Take what the current run has newly spent off the allowance. Returns all that it has spent."""
        if self.session and (run := self.session.run):
            used, (last, before) = Tally(run).seek().live, self._charged
            before = before if run is last else Totals()
            self.allowance.charge(used.priced - before.priced, used.tokens - before.tokens)
            self._charged = run, used
        return self._charged[1]

    def _copy_breakpoints(self, session: Session) -> None:
        wanted = list(map(str, self.breakpoints))
        for each in session.breakpoints:
            if str(each) not in wanted:
                session.breakpoints.remove(each)
        for text in wanted:
            session.breakpoints.add(text)
