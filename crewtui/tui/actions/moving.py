"""Stepping, replaying, history, and leaving."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...analysis import words
from ...runs.run import Span, TaskEntry

if TYPE_CHECKING:
    from ..app import CrewApp


def next_(app: CrewApp) -> None:
    _from_the_present(app, app.session.next)


def into(app: CrewApp) -> None:
    _from_the_present(app, app.session.step_into)


def out(app: CrewApp) -> None:
    _from_the_present(app, app.session.step_out)


def resume(app: CrewApp) -> None:
    _from_the_present(app, app.session.resume)


def pause(app: CrewApp) -> None:
    app.session.pause()


def back(app: CrewApp) -> None:
    app.session.look(-1)


def forward(app: CrewApp) -> None:
    app.session.look(1)


def replay(app: CrewApp) -> None:
    chosen = app.view.chosen
    if isinstance(chosen, (TaskEntry, Span)):
        ending_calls(app, "Replay", lambda: app.session.retry_from(chosen))


def reload(app: CrewApp) -> None:
    ending_calls(app, "Reload", app.session.reload)


def quit_(app: CrewApp) -> None:
    ending_calls(app, "Quit", app.exit)


def open_run(app: CrewApp, run_id: int, then: Callable[[], object] = lambda: None) -> None:
    def show() -> None:
        app.open_run(app.session.load_run(run_id))
        then()

    if app.opens_runs_beside:
        show()
    else:
        ending_calls(app, "Open it", show)


def ending_calls(app: CrewApp, verb: str, act: Callable[[], object]) -> None:
    """Do something that ends the crew's process, asking first if that would lose a call in flight."""
    calls = app.session.state.in_flight
    if not calls:
        act()
        return
    from ..dialogs.picker import Picker, choice
    from ..document import paragraph

    names = ", ".join(span.label for span in calls[:3])
    text = (
        f"{words.count(len(calls), 'call')} in flight ({names}). All that has finished is recorded; this would be lost."
    )
    choices = [choice(f"{verb} now", act), choice("Pause once it returns", app.session.pause)]
    app.push_screen(Picker(f"{verb}?", [paragraph(text)], choices))


def _from_the_present(app: CrewApp, move: Callable[[], object]) -> None:
    """While looking back, the first press only returns to now, so that no call is made out of sight."""
    if app.view.in_past:
        app.session.look_at_present()
    else:
        move()
