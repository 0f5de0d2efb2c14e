"""What a program does before the request that is being replayed: its imports, its lifespan, a notebook's earlier cells.

None of that is part of the request. Its spans are marked, so that the debugger leaves its writes out and asks nothing.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Literal

from ..wire.kinds import KINDS
from ..wire.protocol import FromChild, VerdictMessage
from . import scopes, spans
from .context import setting
from .link import Asking, Link
from .patching import Original, when_imported, wrap, wrap_again

# A `script` goes on to make the request itself, as a notebook or a page does.
Phase = Literal["imports", "lifespan", "script"]

_SERVERS = {
    "gradio.blocks": ["Blocks.launch", "Blocks.block_thread"],
    "uvicorn": ["run", "Server.run"],
    "flask.app": ["Flask.run"],
    "waitress": ["serve"],
    "aiohttp.web": ["run_app"],
    "socketserver": ["TCPServer.server_bind", "TCPServer.server_activate", "BaseServer.serve_forever"],
}


class OtherRun(BaseException):
    """Start-up has come to a crew, a model or a person. That was a run of its own, so it is not made again."""


class _StartUpLink(Link):
    def __init__(self, phase: Phase) -> None:
        self.ids, self._phase = spans.link.ids, phase

    def post(self, message: Asking) -> Future[VerdictMessage]:
        if message["type"] == "enter":
            kind = KINDS[message["kind"]]
            if kind.container or (self._phase == "script" and not kind.quiet):
                raise OtherRun
            message["info"]["start_up"] = True
            if self._phase != "imports" and message["kind"] != "disk":
                message["name"] += " at start-up"  # or it would take the place of the request's own call
        return spans.link.post(message)

    def tell(self, message: FromChild) -> None:
        if message["type"] != "keep" or self._phase == "imports":
            spans.link.tell(message)


class _StartUp(scopes.RunScope):
    def __init__(self, phase: Phase) -> None:
        super().__init__()
        self.link = _StartUpLink(phase)
        if phase == "imports":  # a recording begins with those, as far as they were seen
            self.state = scopes.process.state


@contextmanager
def starting_up(phase: Phase) -> Iterator[None]:
    with setting(scopes.current, _StartUp(phase)):
        yield


def from_now_on() -> None:
    """The request is over. What this thread goes on to do, such as exit handlers, was not part of it."""
    scopes.current.set(_StartUp("script"))


def is_starting_up() -> bool:
    return isinstance(scopes.current.get(), _StartUp)


def start_no_server() -> None:
    """A module may start its server as it is imported. Its threads must not keep the replay from ending, either."""
    for module, names in _SERVERS.items():
        when_imported(module, lambda _, module=module, names=names: _switch_off(module, names))  # type: ignore[misc]
    wrap_again(threading.Thread, "start", _start_thread)


def _switch_off(module: str, names: list[str]) -> None:
    for name in names:
        wrap(f"{module}:{name}", _launch if name.endswith("launch") else _do_nothing)


def _do_nothing(*_args: Any, **_kwargs: Any) -> None:
    return None


def _launch(*_args: Any, **_kwargs: Any) -> tuple[None, str, str]:
    return None, "", ""  # Gradio's app and its two addresses


def _start_thread(original: Original, thread: threading.Thread) -> None:
    if is_starting_up():
        thread.daemon = True
    original(thread)
