"""Every action, once. Bindings, the footer, help and the command palette all come from this table."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from .settings import Settings
from .view import TABS, AgentEntry, View


@dataclass(frozen=True)
class Action:
    name: str  # as in config.toml
    keys: str
    handler: str  # module.function under actions/
    title: str
    works: Callable[[View], object] = lambda view: True
    short: str = ""  # in the footer
    rank: int = 9  # a narrow footer keeps the lowest


def _paused(view: View) -> object:
    return view.state.stop and not view.state.loading


def _running(view: View) -> object:
    return view.state.live and not view.state.stop


def _has_run(view: View) -> object:
    return view.run


def _has_task(view: View) -> object:
    return view.task and not view.state.loading


def _has_fields(view: View) -> object:
    return (
        view.task or (view.span and view.span.agent) or isinstance(view.selection, AgentEntry)
    ) and not view.state.loading


def _has_saved(view: View) -> object:
    return view.session.field_edits.made


def _has_begun(view: View) -> object:
    span = view.chosen_span
    return span and span.started is not None and not view.state.loading


def _has_results(view: View) -> object:
    return view.state.is_kept or view.state.is_recording


def _has_hidden(view: View) -> object:
    return view.shows_all or (view.listing and view.listing.hidden)


GROUPS = {
    "Run": [
        Action("next", "n,f10", "moving.next_", "Next: run this task or call to its end", _paused, "next", 1),
        Action(
            "into", "s,f11", "moving.into", "Step into: stop at the next call, or after this one", _paused, "into", 2
        ),
        Action("out", "o,shift+f11", "moving.out", "Step out", _paused, "out", 6),
        Action("continue", "c,f5", "moving.resume", "Continue", _paused, "continue", 1),
        Action("pause", "p", "moving.pause", "Pause", _running, "pause", 1),
        Action("break", "b,f9", "breakpoints.toggle", "Toggle a breakpoint on the selection", _has_run, "break", 3),
        Action("breakpoints", "B", "breakpoints.manage", "Manage breakpoints"),
    ],
    "Change": [
        Action("skip", "x", "editing.skip", "Skip the selected task (again: undo)", _has_task, "skip", 4),
        Action("replay", "r", "moving.replay", "Replay afresh from the selection", _has_begun, "replay", 3),
        Action(
            "reload",
            "R",
            "moving.reload",
            "Reload the source, reusing what is unchanged",
            lambda view: view.run or not view.status,
            "reload",
            7,
        ),
        Action(
            "edit", "e", "editing.edit", "Edit what is in view", lambda view: view.span or _has_task(view), "edit", 3
        ),
        Action("field", "F", "fields.pick", "Edit a field of the task or agent, in its file", _has_fields, "field", 3),
        Action("undo", "u", "fields.undo", "Undo the last edit of a field", _has_saved, "undo", 2),
        Action(
            "redirect",
            "d",
            "editing.redirect",
            "Redirect the delegation, or choose the router's route",
            lambda view: view.chosen_delegation or view.chosen_router,
            "redirect",
            2,
        ),
        Action("model", "m", "editing.other_model", "Send this call to another model", lambda view: view.chosen_call),
        Action("source", "E", "editing.open_source", "Open the definition in $EDITOR"),
        Action("edits", "U", "editing.list_edits", "List and drop edits", _has_run),
        Action(
            "sample",
            "S",
            "sampling.sample",
            "Sample: try the task several times",
            lambda view: _has_task(view) and _has_results(view),
        ),
        Action(
            "bisect",
            "I",
            "bisecting.bisect",
            "Bisect: find the step that spoiled the run",
            lambda view: view.state.run_status in ("finished", "failed") and _has_results(view),
        ),
        Action("suite", "t", "suites.show_grid", "Test: the grid of cases and models"),
        Action("case", "C", "suites.new_case", "Make this run a case", _has_results),
    ],
    "Look": [
        Action("back", "comma", "moving.back", "Step back through history", _has_results, "back", 8),
        Action(
            "forward",
            "full_stop",
            "moving.forward",
            "Step forward through history",
            lambda view: view.in_past,
            "forward",
            2,
        ),
        Action("why", "w", "searching.why", "Why is this text here?", _has_results, "why", 4),
        Action("flow", "f", "looking.flow", "Go to the Flow's graph, and back", lambda view: view.kickoff, "flow", 3),
        Action("find", "slash", "searching.find", "Find across the run", _has_run, "find", 7),
        Action(
            "compare",
            "D",
            "runs.diff",
            "Compare with the run that this one replays",
            lambda view: view.run and view.run.plan.base,
            "diff",
            5,
        ),
        Action("profile", "P", "profiling.profile", "Profile: where the time and money went", _has_run, "profile", 6),
        Action("runs", "H", "runs.browse", "Browse the tree of runs", short="runs", rank=8),
        Action(
            "finding", "exclamation_mark", "looking.next_finding", "Go to the next finding", lambda view: view.found
        ),
        *(
            Action(tab.lower(), str(number), f"looking.tab:{tab}", f"Show the {tab} tab")
            for number, tab in enumerate(TABS, 1)
        ),
        Action(
            "outline", "O", "looking.outline", "Switch between the outline and the whole text", _has_run, "outline", 6
        ),
        Action("previous_section", "left_square_bracket", "looking.jump:-1", "Go to the previous section", _has_run),
        Action("next_section", "right_square_bracket", "looking.jump:1", "Go to the next section", _has_run),
        Action("raw", "v", "looking.toggle_raw", "Switch between rendered and raw text"),
        Action("all", "A", "looking.toggle_all", "Show or hide routine requests and file changes", _has_hidden),
        Action("copy", "y", "looking.copy", "Copy what is in view, or selected"),
        Action("zoom", "z", "looking.zoom", "Zoom the panel in or out"),
        Action("leave", "escape", "looking.leave", "Leave the zoom, the history or a search"),
        Action("theme", "T", "looking.switch_theme", "Switch between light and dark"),
        Action("palette", "ctrl+p", "palette.show", "List every command"),
        Action("help", "question_mark,f1", "looking.show_help", "Help", short="help", rank=0),
        Action("suspend", "ctrl+z", "looking.suspend", "Suspend to the shell; `fg` comes back"),
        Action("quit", "q", "moving.quit_", "Quit", short="quit", rank=0),
    ],
}
ACTIONS = {action.name: action for actions in GROUPS.values() for action in actions}
FOOTER = [action for action in ACTIONS.values() if action.short]

_SYMBOLS = {
    "comma": ",",
    "full_stop": ".",
    "slash": "/",
    "question_mark": "?",
    "exclamation_mark": "!",
    "escape": "esc",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
}


def key_labels(action: Action, settings: Settings) -> list[str]:
    keys = [key.strip() for key in settings.keys.get(action.name, action.keys).split(",")]
    return [_SYMBOLS.get(key, re.sub(r"\bf(?=\d)", "F", key)) for key in keys]


def key_label(action: Action, settings: Settings) -> str:
    return key_labels(action, settings)[0]
