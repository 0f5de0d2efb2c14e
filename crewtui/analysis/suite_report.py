"""What a suite came to: as JSON, as a table, and each failure in words."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from ..debugger.state import Question, subject_of
from ..debugger.suites.cases import Case
from ..debugger.suites.suite import Suite
from ..debugger.suites.trials import Outcome, Trial
from ..replay.history import was_cut_off
from ..runs.costs import total_cost
from ..runs.run import task_place
from ..wire.protocol import Json
from ..wire.system import relative_path
from . import words
from .divergence import stopped_at
from .report import stand_ins
from .styled import Line, StyledText
from .totals import Tally, Totals

OWN_MODEL = "the crew's own"
_MOST_FAILURES = 20
_MOST_SHOWN = 600  # characters of a result
_WAYS_ON = {
    "tool": "That write was not made. --tools stub leaves it out and says that it succeeded; --tools rerun makes it, "
    "once for each case.",
    "human": "A suite has nobody to ask. It answers only a question, before the kickoff, that names one of the inputs.",
    "budget": "Run the suite again to go on from here.",
    "offline": "Without --offline, what is missing is asked for live. --record then updates the recordings.",
}


def spent(suite: Suite) -> tuple[Totals, Totals]:
    """The live and the reused calls of all its runs, with the judges'."""
    tallies = [Tally(run).seek() for trial in suite.trials for run in trial.runs]
    return sum((each.live for each in tallies), Totals()), sum((each.reused for each in tallies), Totals())


def ended(suite: Suite) -> list[tuple[Trial, Outcome]]:
    return [(trial, trial.outcome) for trial in suite.trials if trial.outcome]


def suite_report(suite: Suite) -> Json:
    (live, reused), done = spent(suite), ended(suite)
    return {
        "passed": sum(outcome.passed for _, outcome in done),
        "failed": sum(not outcome.passed for _, outcome in done),
        "stopped": sum(outcome.stopped for _, outcome in done),
        "model_calls": {"live": live.calls, "reused": reused.calls},
        "cost_usd": live.cost,
        "saved_usd": reused.cost,
        "cases": [trial_report(trial, outcome) for trial, outcome in done],
    }


def trial_report(trial: Trial, outcome: Outcome) -> Json:
    checks = [{"expect": each.expectation, "passed": each.passed, "detail": each.detail} for each in outcome.checks]
    return {
        "name": trial.case.name,
        "model": trial.model,
        "repeat": trial.repeat,
        "passed": outcome.passed,
        "was": outcome.was,
        "stopped": outcome.stopped,
        "raw": outcome.raw,
        "run_id": outcome.run_id and str(outcome.run_id),
        "expectations": checks,
        "error": outcome.problem or None,
        "cost_usd": outcome.cost,
        "seconds": outcome.seconds,
    }


def grid(suite: Suite) -> dict[Case, list[list[Trial]]]:
    """For each case, the repeats of each model."""
    rows: dict[Case, list[list[Trial]]] = defaultdict(lambda: [[] for _ in suite.models])
    for trial in suite.trials:
        rows[trial.case][suite.models.index(trial.model)].append(trial)
    return rows


def change(repeats: Sequence[Trial]) -> str:
    """better, worse or nothing, counting only the repeats that had a verdict both times."""
    both = [each for trial in repeats if (each := trial.outcome) and each.was is not None and not each.stopped]
    gain = sum(outcome.passed - bool(outcome.was) for outcome in both)
    return "better" if gain > 0 else "worse" if gain < 0 else ""


def cell(repeats: Sequence[Trial]) -> tuple[str, str]:
    """Its text and its style."""
    outcomes = [trial.outcome for trial in repeats if trial.outcome]
    if len(outcomes) < len(repeats):
        return "·", "dim"
    passes = sum(outcome.passed for outcome in outcomes)
    if any(outcome.stopped for outcome in outcomes):
        return "? stopped", "yellow"
    mark, style = ("✓", "green") if passes == len(repeats) else ("✗", "red")
    return " ".join(filter(None, [mark, f"{passes}/{len(repeats)}" * (len(repeats) > 1), change(repeats)])), style


def model_figures(suite: Suite) -> dict[str, list[str]]:
    """For each model. Cost and time count reused calls too, so that models can be compared."""
    figures: dict[str, list[str]] = {"passed": [], "cost": [], "time": []}
    for model in suite.models:
        own = [outcome for trial, outcome in ended(suite) if trial.model == model]
        figures["passed"].append(f"{sum(each.passed for each in own)} of {len(suite.trials) // len(suite.models)}")
        figures["cost"].append(words.money(total_cost(outcome.cost for outcome in own)))
        figures["time"].append(words.duration(sum(outcome.seconds for outcome in own)))
    return figures


def table(suite: Suite, room: int) -> Iterator[Line]:
    head = [("case", "bold"), *((words.preview(model or OWN_MODEL, 40), "bold") for model in suite.models)]
    longest = max(room - sum(max(cell_len(title), 12) + 2 for title, _ in head[1:]), 16)
    cases = [[(_fitted(case.name, longest), ""), *map(cell, cells)] for case, cells in grid(suite).items()]
    totals = [[(name, "dim"), *((text, "") for text in texts)] for name, texts in model_figures(suite).items()]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(head, *cases, *totals, strict=True)]
    rule = [("─" * width, "dim") for width in widths]
    for row in [head, rule, *cases, rule, *totals]:
        gaps = (" " * (width - cell_len(text) + 2) for (text, _), width in zip(row, widths, strict=True))
        yield [part for pair in zip(row, gaps, strict=True) for part in pair][:-1]


def summary(suite: Suite) -> str:
    outcomes = [outcome for _, outcome in ended(suite)]
    changes = [change(repeats) for cells in grid(suite).values() for repeats in cells]
    counts = {
        "failed": sum(not (outcome.passed or outcome.stopped) for outcome in outcomes),
        "stopped": sum(outcome.stopped for outcome in outcomes),
        "not run": len(suite.trials) - len(outcomes),
        "better": changes.count("better"),
        "worse": changes.count("worse"),
        "with nothing to expect": sum(outcome.passed and not outcome.checks for outcome in outcomes),
        "with a write left out": sum(any(map(stand_ins, trial.runs)) for trial in suite.trials),
    }
    parts = [
        f"{sum(outcome.passed for outcome in outcomes)} passed",
        *(f"{n} {what}" for what, n in counts.items() if n),
    ]
    if any(trial.runs for trial in suite.trials):
        live, reused = spent(suite)
        parts.append(words.count(live.calls, "live call") + (f" ({words.money(live.cost)})" if live.calls else ""))
        parts += [f"{reused.calls:,} reused"] if reused.calls else []
    return " · ".join(parts)


def trial_name(trial: Trial, suite: Suite) -> str:
    return " · ".join(filter(None, [trial.case.name, trial.model, f"try {trial.repeat}" * (suite.repeats > 1)]))


def explanation(trial: Trial, outcome: Outcome) -> list[tuple[str, str]]:
    """Why it did not pass, as labelled texts."""
    rows = []
    for check in (check for check in outcome.checks if not check.passed):
        rows += [("expected", check.expectation), *([("but", _cut(check.detail))] if check.detail else [])]
    rows += [("result", _cut(outcome.raw) or "(empty)")] if outcome.raw is not None else []
    if question := trial.question:
        rows.append(("stopped", _cut(str(stopped_at(question)).removeprefix("stopped "))))
    elif outcome.problem:
        rows.append(("stopped" if outcome.stopped else "error", _cut(outcome.problem)))
    return rows


def failure_lines(trial: Trial, outcome: Outcome) -> Iterator[Line]:
    opening = [("open it", f"crewtui open --run {outcome.run_id}")] if outcome.run_id else []
    for label, text in [*explanation(trial, outcome), *opening]:
        yield [(f"  {label:<9}", "dim"), text.replace("\n", "\n" + " " * 11)]


def suite_lines(suite: Suite, width: int = 160) -> Iterator[Line]:
    """All that `crewtui test` prints. Of the cases that stopped for one reason, the first speaks for all."""
    groups: dict[object, list[tuple[Trial, Outcome]]] = defaultdict(list)
    for trial, outcome in (pair for pair in ended(suite) if not pair[1].passed):
        reason = (question.about, task_place(question.span)) if (question := trial.question) else outcome.problem
        groups[reason if outcome.stopped else trial].append((trial, outcome))
    for (trial, outcome), *others in list(groups.values())[:_MOST_FAILURES]:
        mark: StyledText = ("? ", "yellow") if outcome.stopped else ("✗ ", "red")
        place = f"  {suite.file.name}:{trial.case.line}" + f", and {len(others)} more like it" * bool(others)
        yield from [[mark, (trial_name(trial, suite), "bold"), (place, "dim")], *failure_lines(trial, outcome), []]
    if len(groups) > _MOST_FAILURES:
        yield [f"{len(groups) - _MOST_FAILURES} more did not pass. -k NAME runs one case by itself.\n"]
    yield from table(suite, width)
    for sentence in ["", summary(suite), *ways_on(suite)]:
        yield [sentence]


def ways_on(suite: Suite) -> list[str]:
    advice: dict[str, str] = {}  # once for each reason to stop
    for trial, outcome in ended(suite):
        if question := trial.question:
            advice.setdefault("cut off" if was_cut_off(question.record) else question.about, _way_on(question))
        elif outcome.stopped and suite.policy.offline:
            advice["offline"] = _WAYS_ON["offline"]
    if suite.options.record:
        changed = words.count(len(suite.changed_recordings), "recording")
        advice["record"] = f"{changed} changed in {relative_path(suite.recordings)}."
    return list(filter(None, advice.values()))


def _way_on(question: Question) -> str:
    if question.record and was_cut_off(question.record):
        again = f"`crewtui replay {question.record.run.id} --tools rerun` makes it"
        return f"A write was cut off. If it took effect, --tools reuse takes it as done. If not, {again}."
    if question.about != "tool":
        return _WAYS_ON.get(question.about, "")
    name = json.dumps(subject_of(question.span), ensure_ascii=False)
    return f'{_WAYS_ON["tool"]}\nTo keep an answer for good, put it in crewtui.toml: under [answers], {name} = "stub".'


def _fitted(name: str, width: int) -> str:
    name = words.preview(name)
    return name if cell_len(name) <= width else f"{set_cell_size(name, width - 1)}…"


def _cut(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}… ({len(text) - _MOST_SHOWN:,} more characters)"
