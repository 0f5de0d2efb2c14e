"""`sample`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.samples import pass_rates, sample_figures
from ..analysis.totals import usage_of
from ..debugger.sampling import Attempt
from ..debugger.workspace import Workspace
from ..runs.plan import Policy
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
    workspace = Workspace()
    base = workspace.find_run(arguments.run)
    task = base.find_task(arguments.task)
    session = workspace.session(base.plan.target, Policy(tools=arguments.tools))
    sampling = session.sample(base, task, arguments.n, arguments.model, arguments.expect)
    list(sampling.results())
    attempts = sampling.attempts
    if arguments.json:
        print_json({"samples": [_report(attempt) for attempt in attempts]})
    else:
        for number, attempt in enumerate(attempts, 1):
            verdict = {True: ("  ✓ passed", "green"), False: ("  ✗ failed", "red"), None: ("", "")}[attempt.passed]
            say(
                (f"{number}. {attempt.model_name or task.label}", "bold"),
                verdict,
                (f"  {sample_figures(attempt)}", "dim"),
            )
            say(attempt.raw or "", (attempt.problem, "red"), "\n")
        for line in pass_rates(attempts):
            say(line)
    if question := next((attempt.question for attempt in attempts if attempt.question), None):
        explain(question, _WAYS_ON[question.about])
        return STOPPED
    succeeded = (attempt.passed if arguments.expect else attempt.raw is not None for attempt in attempts)
    return FINISHED if any(succeeded) else FAILED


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
