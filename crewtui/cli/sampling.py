"""`sample`."""

from __future__ import annotations

import time
from argparse import Namespace
from contextlib import closing

from ..analysis.samples import figures, pass_rates
from ..analysis.totals import usage_of
from ..debugger.sampling import Attempt, Sampling
from ..store.run_lookup import find_run, project_journal
from ..wire.protocol import Json
from .output import FAILED, FINISHED, STOPPED, print_json, say
from .running import explain

_WAYS_ON = {
    "tool": "Say what to do with --tools reuse, --tools rerun or --tools stub.",
    "human": "A sample has nobody to ask. `crewtui replay --from TASK` tries it once, and asks you.",
    "edit": "Settle that edit first, with `crewtui replay`.",
    "offline": "Run `crewtui replay` first, so that all before the task is recorded.",
}


def sample_command(arguments: Namespace) -> int:
    journal = project_journal(create=False)
    base = find_run(arguments.run, journal)
    task = base.find_task(arguments.task)
    journal = journal if journal.folder else project_journal()
    options = (arguments.n, arguments.model, arguments.expect, arguments.tools)
    with closing(Sampling(journal, base, task, *options)) as sampling:
        while not sampling.advance():
            time.sleep(0.01)
    attempts = sampling.attempts
    if arguments.json:
        print_json({"samples": [_report(attempt) for attempt in attempts]})
    else:
        for number, attempt in enumerate(attempts, 1):
            verdict = {True: ("  ✓ passed", "green"), False: ("  ✗ failed", "red"), None: ("", "")}[attempt.passed]
            say((f"{number}. {attempt.model_name or task.label}", "bold"), verdict, (f"  {figures(attempt)}", "dim"))
            say(attempt.raw or "", (attempt.problem, "red"), "\n")
        for line in pass_rates(attempts):
            say(line)
    if question := next((attempt.question for attempt in attempts if attempt.question), None):
        explain(question, _WAYS_ON[question.about])
        return STOPPED
    return FINISHED if any(attempt.raw is not None for attempt in attempts) else FAILED


def _report(attempt: Attempt) -> Json:
    span = attempt.span
    return {
        "model": attempt.model_name,
        "raw": attempt.raw,
        "passed": attempt.passed,
        "run_id": span and str(span.run.id),
        "cost_usd": span and usage_of(span).cost,
        "error": attempt.problem or None,
    }
