"""One bisection: the check that the run still fails, the fresh tries, and the verdict.

Each try has a name. If an earlier bisection made a try of that name, this one replays it, so it is paid for only where
the source has changed, and one that was cut short goes on from its last call.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...replay.questions import Question
from ...runs.errors import DebuggerError
from ...runs.plan import Plan, Policy, Target
from ...runs.run import Run, Span
from ...store.journal import Journal
from ..batch import Batch, Job
from ..expectations import Checked, Expectation, FindFindings
from ..forks import replay_plan
from ..recordings import bring_in
from .search import Search
from .spending import Spending
from .steps import Steps

Verdict = Literal["found", "systematic", "passes", "unsure"]

MOST_TRIES = 50
_MOST_BROKEN = 3  # tries in a row that a provider's error or a crash of the process has cut short


class Hints(NamedTuple):
    first: Sequence[Span] = ()  # where to try first
    suspects: Sequence[Span] = ()  # where text came in that the bad result has and no good one has


@dataclass(frozen=True)
class Try:
    start: int  # the number of the first step that it drew afresh
    run: Run | None
    passed: bool | None  # None if it was cut short, and so tells nothing
    spent: Spending
    problem: str = ""


class _Stopped(Exception):
    """The search can't go on."""


class Bisection:
    """Iterate over `results` on one thread. Any thread may call `cancel`, and read the attributes."""

    def __init__(
        self,
        journal: Journal,
        run: Run,
        expect: Sequence[str],
        policy: Policy,
        *,
        findings: FindFindings,
        hints: Callable[[Run, Sequence[Run]], Hints],  # from the bad run, and the good ones so far
        target: Target | None = None,
        fresh: bool = False,
        batch: Batch | None = None,
    ) -> None:
        if run.plan.sample:
            raise DebuggerError(f"run {run.id} is a sample of one task. Bisect the run that it was taken from.")
        if run.status not in ("finished", "failed"):
            raise DebuggerError(f"run {run.id} has not got to its end. `crewtui replay {run.id}` takes it there.")
        if run.status == "finished" and not expect:
            raise DebuggerError("say what a good result satisfies, such as --expect '\"4,380\" in result'.")
        self.expect, self.policy = expect, replace(policy, tools=policy.tools or "reuse", offline=False)
        self._expectations = [Expectation(text) for text in expect]
        self._journal, self._findings, self._hints, self._fresh = journal, findings, hints, fresh
        self._batch = batch or Batch(journal, self.policy, at_once=1)

        self.failure = self._failure(run)  # of the run as it was recorded
        self.run = bring_in(run, journal, target) if self.failure else run
        self.steps = Steps(self.run)  # if the source has changed, those of a replay with today's
        self.check: Run | None = None  # the replay with nothing drawn afresh
        self.tries: list[Try] = []
        self.spent = Spending()
        self.verdict: Verdict | None = None
        self.reason = ""  # why it is unsure
        self.search: Search | None = None
        self._target = target or self.run.plan.target
        self._earlier: dict[str, list[int]] = {}  # the runs of earlier bisections by name, oldest first

    @property
    def usual_cost(self) -> Spending:
        return self.steps.usual_cost

    @property
    def good_tries(self) -> list[Try]:
        return [each for each in self.tries if each.passed]

    def cancel(self) -> None:
        self._batch.cancel()

    def results(self) -> Iterator[Try]:
        """Yields each try as it ends. After the last, `verdict` is set."""
        if not self.failure:
            self.verdict = "passes"
            return
        for summary in reversed(self._journal.tree(self.run.root)):
            if summary.is_sample and summary.status != "running" and summary.plan.is_bisection:
                self._earlier.setdefault(summary.plan.batch or "", []).append(summary.id)
        try:
            with self._batch:
                if self._still_fails():
                    yield from self._search()
                else:
                    self.verdict = "passes"
        except _Stopped as stop:
            self.verdict, self.reason = "unsure", str(stop)

    def _still_fails(self) -> bool:
        name = f"bisect {self.run.id} check"
        earlier = [] if self._fresh else [self._journal.load(run_id) for run_id in self._earlier.get(name, [])]
        base = earlier[-1] if earlier else self.run
        job = self._launch(name, replay_plan(base), base)
        if job.state and job.state.refusal:
            raise DebuggerError(job.problem)
        if job.run is None or self._is_broken(job):
            raise _Stopped(f"the run could not be replayed: {job.problem}")
        self.check = job.run
        same = (steps for steps in map(Steps, [self.run, *earlier]) if steps.are_those_of(job.run))
        self.steps = next(same, None) or Steps(job.run)
        return self._failure(job.run) is not None

    def _search(self) -> Iterator[Try]:
        steps = self.steps
        if not steps.spans:
            self.verdict = "systematic"
            return
        search = self.search = Search([span.task or span.parent for span in steps.spans], _weights(steps))
        hinted, drawn = self._take_hints(search), Counter[int]()
        while not search.is_over:
            if len(self.tries) == MOST_TRIES:
                raise _Stopped(f"{MOST_TRIES} tries did not settle it")
            start = search.next_start(hinted)
            drawn[start] += 1
            self.tries.append(latest := self._try(start, drawn[start]))
            if latest.passed and latest.run:
                if (first_change := steps.first_change(latest.run, start)) == len(steps.spans):
                    raise _Stopped("a try passed with the very same answers, so the cause is in no recorded step")
                search.passed(first_change, steps.alike(latest.run, first_change + 1))
                hinted = self._take_hints(search)
            elif latest.passed is False:
                search.failed(start)
            yield latest
            if [each.passed for each in self.tries[-_MOST_BROKEN:]] == [None] * _MOST_BROKEN:
                raise _Stopped(f"{_MOST_BROKEN} tries in a row were cut short: {latest.problem}")
        self.verdict = "systematic" if search.likeliest is None else "found"

    def _take_hints(self, search: Search) -> set[int]:
        hints = self._hints(self.steps.run, [each.run for each in self.good_tries if each.run])
        first, suspects = (
            {number for number in map(self.steps.number_of, spans) if number is not None} for spans in hints
        )
        search.suspect(suspects)
        return first

    def _try(self, start: int, draw: int) -> Try:
        base = self.steps.run
        name = f"bisect {base.id} from {self.steps.spans[start].id} try {draw}"
        if name in self._earlier and not self._fresh:
            base = self._journal.load(self._earlier[name][-1])
            plan = replay_plan(base)
        elif excess := (self.spent + Spending.of(_with_insides(self.steps.spans[start:]))).excess(self.policy):
            raise _Stopped(excess)
        else:
            plan = self.steps.plan_from(start)
        job = self._launch(name, plan, base)
        passed = None if job.run is None or self._is_broken(job) else self._failure(job.run) is None
        return Try(start, job.run, passed, _paid_by(job), job.problem)

    def _launch(self, name: str, plan: Plan, base: Run) -> Job:
        [job] = self._batch.run([Job(replace(plan, batch=name, target=self._target), base, answer=_answer)])
        if job.state is None:
            raise _Stopped("it was cancelled")
        self.spent += _paid_by(job)
        if question := job.question:
            nobody = "a fresh try needs an answer from a person, at " if question.about == "human" else ""
            raise _Stopped(question.text if question.about == "budget" else nobody + job.problem)
        return job

    def _is_broken(self, job: Job) -> bool:
        """An outage or a missing key says nothing about the crew, unless that is how the bad run ended too."""
        assert job.run and job.state
        if job.state.refusal or job.run.status not in ("finished", "failed"):
            return True
        return _provider_error(job.run) not in (None, _provider_error(self.run))

    def _failure(self, run: Run) -> Checked | None:
        if run.status != "finished":
            return Checked("the run finishes", False, run.error["message"] if run.error else "")
        checks = (expectation.check(run, self._findings) for expectation in self._expectations)
        return next((checked for checked in checks if not checked.passed), None)


def _paid_by(job: Job) -> Spending:
    return Spending.of(span for span in (job.run.spans if job.run else ()) if span.source == "live")


def _answer(question: Question) -> str | None:
    """An edit of the bad run's request would bring that run's text into a try that has gone another way."""
    return "drop" if question.about == "edit" else None


def _provider_error(run: Run) -> str | None:
    """The type of the error, if the run failed because its last model call got no answer."""
    calls = [span for span in run.spans if span.kind == "model" and span.exited is not None]
    last = max(calls, key=lambda span: span.exited or 0, default=None)
    return str(last.error["type"]) if run.status == "failed" and last and last.error and not last.tokens else None


def _weights(steps: Steps) -> list[float]:
    """What each step costs to draw, half by its model calls and half by their tokens. A tool costs a little."""
    costs = [Spending.of(_with_insides([span])) for span in steps.spans]
    whole = sum(costs, Spending())
    return [0.1 + each.calls + each.tokens * whole.calls / (whole.tokens or 1) for each in costs]


def _with_insides(spans: Sequence[Span]) -> Iterator[Span]:
    return (each for span in spans for each in (span, *span.descendants()))
