"""A suite's outcomes as JUnit XML and as CSV. Whatever a model wrote stays text in both."""

from __future__ import annotations

import csv
import io
import re
from xml.etree import ElementTree

from ..debugger.suites.suite import Suite
from ..debugger.suites.tables import as_text_cell
from .styled import plain
from .suite_report import ended, explanation, failure_lines, trial_name, trial_report
from .words import inert, preview

_COLUMNS = ["name", "model", "repeat", "passed", "was", "raw", "error", "cost_usd", "seconds", "run_id"]


def junit(suite: Suite) -> str:
    done = ended(suite)
    errors = sum(bool(outcome.problem) for _, outcome in done)
    failures = sum(not outcome.passed for _, outcome in done) - errors
    counts = {"tests": len(done), "failures": failures, "errors": errors}
    totals = {key: str(n) for key, n in counts.items()} | {"time": f"{sum(each.seconds for _, each in done):.3f}"}
    root = ElementTree.Element("testsuites", totals)
    group = ElementTree.SubElement(root, "testsuite", {"name": _xml(suite.file.name), **totals})
    for trial, outcome in done:
        names = {"name": _xml(trial_name(trial, suite)), "classname": _xml(suite.file.path.stem)}
        place = {"file": _xml(suite.file.name), "line": str(trial.case.line), "time": f"{outcome.seconds:.3f}"}
        case = ElementTree.SubElement(group, "testcase", names | place)
        if not outcome.passed:
            message = preview(outcome.problem or " ".join(explanation(trial, outcome)[0]))
            failure = ElementTree.SubElement(case, "error" if outcome.problem else "failure", message=_xml(message))
            failure.text = _xml(plain(failure_lines(trial, outcome)))
        if outcome.raw:
            ElementTree.SubElement(case, "system-out").text = _xml(outcome.raw)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def results_table(suite: Suite) -> str:
    out = io.StringIO()
    out.write("\ufeff")  # or Excel reads it in the local code page
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow([*_COLUMNS, "failed_expectations"])
    for trial, outcome in ended(suite):
        report = trial_report(trial, outcome)
        failed = "\n".join(check.expectation for check in outcome.checks if not check.passed)
        values = [*(report[column] for column in _COLUMNS), failed]
        writer.writerow(as_text_cell(inert(value)) if isinstance(value, str) else value for value in values)
    return out.getvalue()


def _xml(text: str) -> str:
    """XML has no way to hold control characters, or these two."""
    return re.sub("[\ufffe\uffff]", "\ufffd", inert(text))
