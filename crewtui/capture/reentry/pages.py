"""Running a Streamlit page with its recorded widgets, under Streamlit's own test runner, which needs no server."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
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
        self.page: Page | None = None  # while the recorded run is due or under way
        self.error: Exception | None = None

    def widget(self, sort: str, draw: Callable[[], Any], args: tuple[Any, ...], kwargs: Json) -> Any:
        default = draw()
        return self.page.widgets.get(self.page.name_for(sort, args, kwargs), default) if self.page else default

    def execute(self, original: Original, script: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        def as_recorded() -> Any:
            try:
                return script()
            except Exception as error:
                self.error = error
                return None
            finally:
                self.page = None  # `st.rerun` begins another run

        def before_or_after() -> None:
            with start_up.starting_up("script"), suppress(start_up.OtherRun, Exception):
                script()

        return original(as_recorded if self.page else before_or_after, *args, **kwargs)


def run_page(script: Path, entry: Entry) -> None:
    sys.path.insert(0, str(script.parent))
    runs, address = _Runs(), entry.get("request", {})
    with start_up.starting_up("lifespan"):
        find("streamlit.logger:set_log_level")("error")
        app = find("streamlit.testing.v1:AppTest").from_file(str(script), default_timeout=_NO_TIME_LIMIT)
    wrap_widgets(sys.modules["streamlit"], runs.widget)
    wrap("streamlit.runtime.scriptrunner.exec_code:exec_func_with_error_handling", runs.execute)
    # The recorded session holds the values of buttons too, which a program may not set.
    wrap("streamlit.elements.lib.policies:check_session_state_rules", lambda *_args, **_kwargs: None)
    app.query_params.update(parse_qs(address.get("query", "")))
    app._run()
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
