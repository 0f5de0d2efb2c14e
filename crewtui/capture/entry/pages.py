"""A Streamlit page is a script whose inputs are its widgets and its session."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from ...wire.entries import Entry
from ...wire.protocol import Json
from .. import spans
from ..context import carried
from ..patching import Original, when_imported, wrap
from .data import NotData, Writer, is_own_file, name_in_project
from .web import with_variables

_WIDGETS = (
    "audio_input button camera_input chat_input checkbox color_picker date_input datetime_input download_button "
    "feedback file_uploader form_submit_button menu_button multiselect number_input pills radio segmented_control "
    "select_slider selectbox slider text_area text_input time_input toggle data_editor"
)
_COMPONENTS = ("streamlit_", "st_", "extra_streamlit")
_INPUTS = {"session_state", *_WIDGETS.split()}


@dataclass
class Page:
    """One run of the script."""

    script: str
    address: Json = field(default_factory=dict)
    session: Json = field(default_factory=dict)  # as the script found it
    widgets: Json = field(default_factory=dict)
    passwords: list[str] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)

    def name_for(self, sort: str, args: tuple[Any, ...], kwargs: Json) -> str:
        """A widget goes by its key, or else by its label, so that other edits to the page don't lose its value."""
        label = kwargs.get("label", args[0] if args else None)
        key = None if kwargs.get("type") == "password" else kwargs.get("key")  # its label may name a variable
        name = str(key or (label if isinstance(label, str) and sort != "chat_input" else sort))
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name} #{self._counts[name]}"


_page: ContextVar[Page | None] = carried("page", None)


def install() -> None:
    when_imported("streamlit", _watch)


def wrap_widgets(streamlit: Any, around: Callable[[str, Callable[[], Any], tuple[Any, ...], Json], Any]) -> None:
    """`around` gets the sort of a widget, a function that draws it, and its arguments."""
    containers = type(streamlit._main)

    def wrapped(sort: str, original: Original) -> Original:
        @functools.wraps(original)
        def widget(container: Any, /, *args: Any, **kwargs: Any) -> Any:
            return around(sort, lambda: original(container, *args, **kwargs), args, kwargs)

        return widget

    for sort in _WIDGETS.split():
        if original := getattr(containers, sort, None):
            setattr(containers, sort, wrapped(sort, original))
            setattr(streamlit, sort, getattr(streamlit._main, sort))


def is_running() -> bool:
    return _page.get() is not None


def may_turn_a_replay_away() -> bool:
    """Whether the page has had a password or a login, or has components whose values we don't see."""
    page = _page.get()
    has_components = any(name.startswith(_COMPONENTS) for name in sys.modules.copy())
    return (
        bool(page and any(page.passwords))
        or has_components
        or bool(getattr(sys.modules["streamlit"], "user", {}).get("sub"))
    )


def entry(function: str) -> Entry:
    """`function` is the one that made the kickoff, if any. Raises NotData if a widget's value is not data."""
    if (page := _page.get()) is None or not is_own_file(page.script):
        raise NotData("page outside the project")
    for password in page.passwords:
        spans.hide(password)
    writer = Writer()
    widgets = {name: writer.write(value) for name, value in page.widgets.items()}
    file = name_in_project(page.script)
    found: Entry = {"how": "widgets", "file": file, "name": f"{function} in {file}" if function else file}
    found |= {"request": page.address}
    return {**found, "arguments": with_variables(widgets), "context": page.session}


def reads_the_page(code: CodeType, module: str) -> bool:
    """Whether a function takes some of its inputs from widgets, which only a run of the whole script can give it."""
    return "streamlit" in sys.modules and uses_streamlit(module) and not _INPUTS.isdisjoint(code.co_names)


def uses_streamlit(module: str) -> bool:
    held = vars(sys.modules.get(module, sys)).values()
    return module == "__main__" or any(each is sys.modules["streamlit"] for each in list(held))


def _watch(streamlit: Any) -> None:
    with suppress(Exception):
        wrap("streamlit.runtime.scriptrunner:ScriptRunContext.on_script_start", _start_script)
        wrap("streamlit.runtime.scriptrunner:ScriptRunContext.reset", _begin_again)
        wrap_widgets(streamlit, _note_widget)


def _begin_again(original: Original, *args: Any, **kwargs: Any) -> Any:
    """Widgets' callbacks run next, and they are not part of the script."""
    _page.set(None)
    return original(*args, **kwargs)


def _start_script(original: Original, context: Any) -> Any:
    with suppress(Exception):
        is_part = bool(getattr(context, "fragment_ids_this_run", None))  # only a fragment of the page runs
        address = {"page": context.page_script_hash, "query": context.query_string}
        session = Writer().those_that_are_data(context.session_state.filtered_state.items())
        _page.set(None if is_part else Page(context.main_script_path, address, session))
    return original(context)


def _note_widget(sort: str, draw: Callable[[], Any], args: tuple[Any, ...], kwargs: Json) -> Any:
    value = draw()
    with suppress(Exception):
        if page := _page.get():
            page.widgets[page.name_for(sort, args, kwargs)] = value
            page.passwords += [value] if kwargs.get("type") == "password" else []
    return value
