"""Running a file of cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...replay.questions import Question
from ...runs.errors import DebuggerError
from ...runs.hashing import hashed
from ...runs.plan import Cut, Engine, Plan, Policy, Target
from ...runs.result import final_result
from ...runs.span_text import error_text
from ...store.journal import Journal
from ...wire.system import is_locked, lock
from ..batch import AT_ONCE, Batch, Job
from ..expectations import Checked, FindFindings, cost_of, seconds_of
from .cases import Judged, expectations, read_cases
from .judging import judge_plan, verdicts
from .last_time import SuiteMemory
from .programs import Programs
from .trees import Trees, recordings_of
from .trials import Outcome, Trial

MAX_TRIALS = 10_000
_AFRESH = Cut("the start", frozenset(), frozenset())


@dataclass(frozen=True)
class SuiteOptions:
    """What is left unset here is taken from the file of cases."""

    target: str | None = None
    engine: Engine | None = None
    python: str | None = None
    argv: Sequence[str] = ()
    models: Sequence[str] = ()
    repeats: int | None = None
    expect: Sequence[str] = ()  # for every case, beside its own
    judge: str | None = None
    only: str = ""  # run just the cases whose names hold this
    jobs: int = AT_ONCE
    fresh: bool = False  # reuse nothing
    record: bool = False  # keep the recordings beside the file up to date
    fallback: Target | None = None  # the target, if nothing else names one


class Suite:
    """Making one reads the file, and raises DebuggerError if it can't be used. `run` fills in its `trials`."""

    def __init__(
        self, journal: Journal, path: Path, options: SuiteOptions, policy: Policy, findings: FindFindings
    ) -> None:
        assert journal.folder
        self.file = file = read_cases(path)
        self.options, self.policy = options, replace(policy, tools=policy.tools or file.tools)
        self.models: list[str | None] = [*dict.fromkeys(options.models or file.models)] or [None]
        self.repeats = file.repeats if options.repeats is None else options.repeats
        self.trials = self._trials()
        self.recordings = recordings_of(file.path)
        self.changed_recordings: list[Path] = []
        self._journal, self._findings = journal, findings
        self._memory = SuiteMemory(journal.folder, file.path)
        self._batch = Batch(journal, self.policy, options.jobs)

    @property
    def passed(self) -> bool:
        return all(trial.passed for trial in self.trials)

    @property
    def cancelled(self) -> bool:
        return self._batch.cancelled

    def recall(self) -> None:
        """Give the trials the outcomes that they had last time. Nothing is run."""
        outcomes = self._memory.read().outcomes
        for trial in self.trials:
            trial.outcome = outcomes.get(trial.key)

    def cancel(self) -> None:
        """Any thread may call this. What has been done is reused next time."""
        self._batch.cancel()

    def run(self, on_progress: Callable[[Trial], object] = lambda trial: None, remember: bool = True) -> None:
        """Calls `on_progress` with each trial as it ends. Without `remember`, this doesn't count as the last time."""
        with self._alone(), self._batch as batch:
            only_recordings = self.policy.offline and not self.options.record and self.recordings.is_dir()
            trees = Trees(self._journal, self.file, only_recordings)
            before = self._memory.read().outcomes
            for trial in self.trials:
                trial.outcome = None
            for trial, outcome in _Round(self, batch, trees, self._findings).outcomes():
                trial.outcome = replace(outcome, was=before[trial.key].verdict if trial.key in before else None)
                if self.options.record and not outcome.stopped:
                    self.changed_recordings += trees.record(trial)
                on_progress(trial)
            if self.options.record and not self.cancelled:
                self.changed_recordings += trees.drop_stale_recordings()
            # Only now, so that a suite which is interrupted and resumed is still compared with the whole one before.
            if remember and not self.cancelled:
                self._memory.write(self.trials, self.repeats, {case.name for case in self.file.cases})

    def _trials(self) -> list[Trial]:
        file, options = self.file, self.options
        cases = [case for case in file.cases if options.only.casefold() in case.name.casefold()]
        if not cases:
            raise DebuggerError(f"{file.name} has no case{f' with {options.only!r} in its name' * bool(file.cases)}.")
        if not 0 < (count := len(cases) * len(self.models) * self.repeats) <= MAX_TRIALS:
            raise DebuggerError(f"a suite makes from 1 to {MAX_TRIALS:,} runs, and this one would make {count:,}.")
        programs = Programs(file, options.target, options.engine, options.python, options.argv, options.fallback)
        shared, trials = expectations(list(options.expect)), []
        for case in (replace(case, expect=case.expect + shared) for case in cases):
            inputs = programs.inputs_of(case, target := programs.target_of(case))
            draws = ((model, repeat) for model in self.models for repeat in range(1, self.repeats + 1))
            trials += [Trial(case, model, repeat, target, inputs) for model, repeat in draws]
        return trials

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two processes at one suite would each pay for it, and each make its writes."""
        whole = self._memory.path.with_suffix(".lock")
        whole.parent.mkdir(exist_ok=True)
        # A single trial has a lock of its own, so that pytest's workers can share a suite out.
        singles = [whole.with_suffix(f".{hashed(trial.key)}.lock") for trial in self.trials]
        own, rivals = (singles[0], [whole]) if len(singles) == 1 else (whole, singles)
        with own.open("ab") as file:
            try:
                lock(file, wait=False)
                is_taken = any(map(is_locked, rivals))
            except BlockingIOError:
                is_taken = True
            if is_taken:
                raise DebuggerError(f"{self.file.name} is being run by another process.")
            yield


class _Round:
    """The jobs of one run of a suite: each trial's own, and then its judge's."""

    def __init__(self, suite: Suite, batch: Batch, trees: Trees, findings: FindFindings) -> None:
        self._suite, self._batch, self._trees, self._findings = suite, batch, trees, findings
        self._trials: dict[Job, Trial] = {}
        self._awaiting_judge: dict[Trial, Outcome] = {}

    def outcomes(self) -> Iterator[tuple[Trial, Outcome]]:
        refused: list[tuple[Trial, Outcome]] = []
        for trial in self._suite.trials:
            if not self._start(trial, Plan(trial.target, trial.inputs, trial.model)):
                yield trial, Outcome(False, stopped=True, problem="there is no recording of it")
        for job in self._batch.ended():
            trial = self._trials.pop(job)
            trial.question = job.question
            trial.runs += filter(None, [job.run])
            if trial in self._awaiting_judge:
                yield trial, _judged(trial, self._awaiting_judge.pop(trial), job)
            elif job.state and job.state.refusal:
                refused.append((trial, Outcome(False, problem=error_text(job.state.refusal, frames=True))))
            elif outcome := self._checked(trial, job):
                yield trial, outcome
        if len(refused) == len(self._suite.trials):  # the fault is the crew's, and says nothing about the cases
            raise DebuggerError(refused[0][1].problem)
        yield from refused

    def _start(self, trial: Trial, plan: Plan, part: str = "") -> bool:
        """False if it is offline, with nothing to replay."""
        base = self._trees.base(trial, plan.target, part)
        if base is None and self._suite.policy.offline:
            return False
        cut = _AFRESH if base and self._suite.options.fresh else None
        plan = replace(plan, base=base.id if base else None, cut=cut, batch=self._trees.label(trial, part))
        job = Job(plan, base, answer=partial(_answer_for_a_person, trial))
        self._trials[self._batch.add(job, first=bool(part))] = trial
        return True

    def _checked(self, trial: Trial, job: Job) -> Outcome | None:
        """None while the judge has yet to speak."""
        run, options = job.run, self._suite.options
        assert run and job.state
        run_id = run.id if job.state.is_kept else None
        outcome = Outcome(False, None, bool(job.question), run_id, None, (), job.problem, cost_of(run), seconds_of(run))
        if job.problem:
            return outcome
        checks = [each.check(run, self._findings) for each in trial.case.expect if not isinstance(each, Judged)]
        outcome = _with_checks(replace(outcome, raw=final_result(run)["raw"]), checks)
        if not (sentences := _sentences(trial)):
            return outcome
        try:
            plan = judge_plan(run, sentences, options.judge or self._suite.file.judge, self._suite.models[0])
        except DebuggerError as error:
            return replace(outcome, passed=False, stopped=True, problem=str(error))
        if not self._start(trial, plan, "judge"):
            return replace(outcome, passed=False, stopped=True, problem="there is no recording of its judge")
        self._awaiting_judge[trial] = outcome
        return None


def _judged(trial: Trial, outcome: Outcome, job: Job) -> Outcome:
    if job.problem or job.run is None:
        return replace(outcome, passed=False, stopped=True, problem=f"its judge gave no verdict: {job.problem}")
    return _with_checks(outcome, verdicts(job.run, _sentences(trial)))


def _with_checks(outcome: Outcome, checks: list[Checked]) -> Outcome:
    together = (*outcome.checks, *checks)
    return replace(outcome, checks=together, passed=all(check.passed for check in together))


def _sentences(trial: Trial) -> list[Judged]:
    return list(dict.fromkeys(each for each in trial.case.expect if isinstance(each, Judged)))


def _answer_for_a_person(trial: Trial, question: Question) -> str | None:
    """A `human_input` task gets no feedback, and a program that asks for an input gets the case's."""
    if question.about != "human":
        return None
    if question.span.label == "human feedback":
        return ""
    # After the kickoff, a question that mentions an input is more likely to be asking for approval.
    return None if question.span.run.crews else trial.input_named_in(question.text)
