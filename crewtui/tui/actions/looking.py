"""Changing what is shown. None of these touches the run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...analysis import words
from ...runs.errors import DebuggerError
from ...runs.span_text import request_text, result_text
from ..document import GAP, Block, heading, paragraph
from ..key_bindings import GROUPS, key_labels
from ..paint import THEMES
from ..panels.inspector import Inspector
from ..widgets import Painted

if TYPE_CHECKING:
    from ..app import CrewApp


def tab(app: CrewApp, name: str) -> None:
    view = app.view
    if view.selection:
        view.select(view.selection)
    view.tab = name


def toggle_raw(app: CrewApp) -> None:
    app.view.raw = not app.view.raw
    app.remark = "Showing text exactly as it is." if app.view.raw else "Showing Markdown, JSON and origins.", "muted"


def toggle_all(app: CrewApp) -> None:
    app.view.shows_all = not app.view.shows_all


def outline(app: CrewApp) -> None:
    """From a tab with no sections, it goes to the prompt's."""
    inspector = app.main.inspector
    if not inspector.outline.count and app.view.chosen_call:
        tab(app, "Prompt")
        inspector.sync()
    _read(app).switch_outline()


def jump(app: CrewApp, direction: str) -> None:
    _read(app).jump(int(direction))


def _read(app: CrewApp) -> Inspector:
    """Give the inspector the focus, so that enter and the arrows act on its sections."""
    main = app.main
    if not main.inspector.outline.count:
        raise DebuggerError("this page has no sections. Context and Prompt have.")
    main.zoomed = main.zoomed and main.inspector
    main.inspector.display = True
    main.set_focus(main.inspector)
    return main.inspector


def flow(app: CrewApp) -> None:
    app.main.show_flow()


def suspend(app: CrewApp) -> None:
    app.action_suspend_process()


def next_finding(app: CrewApp) -> None:
    panel = app.main.findings
    is_shown = panel.current is not None and panel.current.span is app.view.span
    panel.action_move((panel.cursor + is_shown) % len(panel.items) - panel.cursor if panel.items else 0)


def copy(app: CrewApp) -> None:
    view, text = app.view, app.main.get_selected_text()
    if not text and view.tab == "Result" and view.span:
        text = result_text(view.span)
    elif not text and view.tab == "Prompt" and (span := view.prompt_span):
        text = request_text(span)
    text = text or "\n".join("".join(text for text, _ in block.pieces) for block in app.main.inspector.page)
    app.copy_to_clipboard(words.inert(text))
    app.remark = f"Copied {words.count(len(text), 'character')}.", "muted"


def zoom(app: CrewApp) -> None:
    app.main.zoomed = None if app.main.zoomed else app.main.focused


def leave(app: CrewApp) -> None:
    if app.main.zoomed:
        app.main.zoomed = None
    else:
        app.view.highlight = None
        app.session.look_at_present()


def switch_theme(app: CrewApp) -> None:
    app.theme = next(theme.name for theme in THEMES if theme.dark != app.current_theme.dark)


def show_help(app: CrewApp) -> None:
    from ..dialogs.picker import Picker

    focused, blocks = app.main.focused, []
    if isinstance(focused, Painted):
        blocks += [heading(focused.BORDER_TITLE or "Inspector", "has the focus"), paragraph(focused.HELP, indent=2)]
    blocks.append(paragraph("tab moves between panels, ↑↓ or j k within one.", "muted", 2))
    for group, actions in GROUPS.items():
        blocks += [GAP, heading(group)]
        for action in actions:
            keys = f"{' '.join(key_labels(action, app.settings)):<13}"
            blocks.append(Block([(keys, "bold"), (action.title, "" if action.works(app.view) else "faint")], indent=2))
    app.push_screen(Picker("Help", blocks, keys="↑↓ scroll · esc closes"))
