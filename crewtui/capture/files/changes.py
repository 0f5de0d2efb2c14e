"""Each change to a file is a `disk` span. Its verdict says whether the change is made, or only seems to be."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from ...wire.payloads import DiskRequest
from .. import boundary, spans
from ..overrides import overrides
from . import activity, overlay, paths, reads

T = TypeVar("T")


def is_diverted(path: str) -> bool:
    """Whether a change to this path goes to the overlay whatever the verdict."""
    if not overrides.sandboxed or (paths.is_housekeeping(path) and not paths.is_in_project(path)):
        return False
    with paths.directly():
        return _is_ordinary(overlay.locate(path))


def write(path: str, really: Callable[[], T], in_overlay: Callable[[], T], truncates: bool) -> T:
    """The program opens a file in order to replace or update it."""
    with paths.directly():
        shown = overlay.locate(path)
        is_new = not os.path.exists(shown)
        can_work = _is_ordinary(shown) and not os.path.isdir(shown)
        can_work = can_work and os.path.isdir(overlay.locate(os.path.dirname(path)))

    def for_real() -> T:
        overlay.give_up(path, keep_content=not truncates)
        return really()

    if not can_work or paths.is_housekeeping(path):
        return unreported(path, really, in_overlay)
    if not (truncates or is_new):
        reads.note("file", path)
    outcome = report("write", path, "", for_real, in_overlay)
    activity.note_replaced(path, is_new)
    if truncates or is_new:
        activity.made().add(path)
    return outcome


def delete(path: str, really: Callable[[], None]) -> None:
    with paths.directly():
        shown = overlay.locate(path, follow_link=False)
        can_work = os.path.islink(shown) or os.path.isfile(shown)

    def for_real() -> None:
        overlay.give_up(path, keep_content=False)
        if shown == path or os.path.lexists(path):
            really()

    if not can_work or paths.is_housekeeping(path):
        reads.note("exists", path)
        return unreported(path, really, lambda: overlay.remove(path))
    report("delete", path, "", for_real, lambda: overlay.remove(path))
    return activity.note_replaced(path, is_new=False)


def move(source: str, destination: str, really: Callable[[], None]) -> None:
    with paths.directly():
        can_work = os.path.lexists(overlay.locate(source, follow_link=False))
        is_new = not os.path.lexists(overlay.locate(destination, follow_link=False))
    is_scratch = paths.is_housekeeping(source)

    def for_real() -> None:
        overlay.give_up(source, keep_content=True)
        overlay.give_up(destination, keep_content=False)
        really()

    def in_overlay() -> None:
        was_real = overlay.locate(source) == source
        overlay.move(source, destination)
        if was_real and paths.is_temporary(source) and os.path.isfile(source):
            os.unlink(source)

    if not can_work or (is_scratch and paths.is_housekeeping(destination)):
        is_inside = is_diverted(source) or (overlay.covered and _is_held(source))
        return unreported(source if is_inside else destination, really, in_overlay)
    if is_scratch:  # a finished temporary file takes its place, under a name that differs in each run
        report("write", destination, "", for_real, in_overlay)
    else:
        report("move", source, paths.name_of(destination), for_real, in_overlay, also=destination)
        activity.note_replaced(source, is_new=False)
    if is_scratch or source in activity.made():
        activity.made().add(destination)
    return activity.note_replaced(destination, is_new)


def unreported(path: str, really: Callable[[], T], in_overlay: Callable[[], T]) -> T:
    """A change that makes no span, such as a new folder or a library's log."""
    work = in_overlay if is_diverted(path) or _is_held(path) else really
    with paths.directly():
        return work()


def open_span(request: DiskRequest, path: str, **facts: Any) -> spans.OpenSpan:
    return spans.OpenSpan("disk", request["path"], request, path=path, target=request["path"], facts=facts)


def note_copies(span: spans.OpenSpan, *changed: str) -> None:
    """The debugger stamps files by itself, so it must know which of them the program now sees elsewhere."""
    with paths.directly():
        span.facts["copies"] = {paths.name_of(path): overlay.locate(path, follow_link=False) for path in changed}


def report(
    how: Literal["write", "delete", "move"],
    path: str,
    content: str,
    really: Callable[[], T],
    in_overlay: Callable[[], T],
    also: str = "",
    **facts: Any,
) -> T:
    if not boundary.watching():
        return unreported(path, really, in_overlay)
    span = open_span({"how": how, "path": paths.name_of(path), "content": content}, path, **facts)
    outcomes: list[T | OSError] = []

    def carry_out(work: Callable[[], T]) -> None:
        try:
            with paths.directly():
                outcomes.append(work())
        except OSError as error:  # it is the program's to handle, so the debugger shouldn't stop at it
            outcomes.append(error)
        if work is in_overlay:
            note_copies(span, *filter(None, [path, also]))

    span.run(lambda _: carry_out(in_overlay if overrides.sandboxed else really), lambda _: carry_out(in_overlay))
    if isinstance(outcome := outcomes[-1], OSError):
        raise outcome
    return outcome


def _is_held(path: str) -> bool:
    with paths.directly():
        return overlay.holds(path) or overlay.holds(path, follow_link=False)


def _is_ordinary(path: str) -> bool:
    """Whether the path is a file, a folder or absent, rather than a pipe, a socket or a device."""
    return os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path)
