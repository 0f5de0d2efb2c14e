"""Running a Streamlit page with its recorded widgets, under Streamlit's own test runner, which needs no server."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from ...wire.entries import Entry
from ...wire.protocol import Json
from .. import start_up
from ..entry.pages import Page, wrap_widgets
from ..patching import Original, find, wrap
from .arguments import Reader

_NO_TIME_LIMIT = 10**9


class _Runs:
    """The script runs twice: as a browser that has just opened it would make it, and then as it was recorded."""

    def __init__(self) -> None:
        self.page: Page | None = None  # None during the first
        self.error: Exception | None = None

    def widget(self, sort: str, draw: Callable[[], Any], args: tuple[Any, ...], kwargs: Json) -> Any:
        if self.page is None or (name := self.page.name_for(sort, args, kwargs)) not in self.page.widgets:
            return draw()
        if kwargs.get("type") == "password" and kwargs.get("key"):  # the recorded session has only a mark for it
            sys.modules["streamlit"].session_state[kwargs["key"]] = self.page.widgets[name]
        draw()
        return self.page.widgets[name]

    def execute(self, original: Original, script: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        def once() -> None:
            """What `st.rerun` would begin is another run."""
            steering = find("streamlit.runtime.scriptrunner:RerunException"), start_up.OtherRun
            try:
                with nullcontext() if self.page else start_up.starting_up("script"), suppress(*steering):
                    script()
            except Exception as error:
                self.error = error if self.page else None

        return original(once, *args, **kwargs)


def run_page(script: Path, entry: Entry) -> None:
    sys.path.insert(0, str(script.parent))
    runs, address = _Runs(), entry.get("request", {})
    # It warns that this thread is not the script's.
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    with start_up.starting_up("lifespan"):
        app = find("streamlit.testing.v1:AppTest").from_file(str(script), default_timeout=_NO_TIME_LIMIT)
    wrap_widgets(sys.modules["streamlit"], runs.widget)
    wrap("streamlit.runtime.scriptrunner.exec_code:exec_func_with_error_handling", runs.execute)
    # The recorded session holds the values of buttons too, which a program may not set.
    wrap("streamlit.elements.lib.policies:check_session_state_rules", lambda *_args, **_kwargs: None)
    app.query_params.update(parse_qs(address.get("query", "")))
    app._page_hash = address.get("page", "")
    app._run()
    with start_up.starting_up("script"):
        reader = Reader()
        page = Page(str(script), widgets=reader.read_named(entry.get("arguments", {})))
        for name, value in reader.read_named(entry.get("context", {})).items():
            app.session_state[name] = value
    runs.page = page
    app._run()
    if runs.error:
        raise runs.error
