"""A run as one HTML page that needs nothing else. It can load nothing, and run no script but its own."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path

import jinja2

from ..runs.result import final_result
from ..runs.run import Run
from ..runs.span_text import error_text
from .findings import findings
from .html_texts import PageTexts
from .html_timeline import Timeline
from .report import summary


def render_page(run: Run, hide: Callable[[str], str], hosts: list[str]) -> str:
    """`hide` takes the secrets out of a text, and `hosts` are those whose replies the run holds."""
    texts, found = PageTexts(hide), findings(run)
    script = Path(__file__).with_suffix(".js").read_text("utf-8")
    # All that comes from the run goes through `texts`, which escapes it.
    template = jinja2.Environment(trim_blocks=True).from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        run=run,
        texts=texts,
        summary=summary(run),
        error=run.error and error_text(run.error, frames=True),
        result=final_result(run)["raw"],
        findings=found,
        timeline=Timeline(run, found, texts),
        hosts=", ".join(hosts),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
