"""Whatever else leaves the process. We can't tell what it does, so it counts as a write that can't be served."""

from __future__ import annotations

import functools
import os
import sys
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from .. import boundary, scopes, spans
from ..native_functions import replace
from ..patching import Original, wrap, wrap_method
from . import libraries
from .request_span import Via, announce, is_rerun, not_made, off_loop

_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_STARTS = ("os.exec", "os.posix_spawn", "os.spawn", "os.startfile")
_EVENTS = frozenset((*_SENDS, *_STARTS, "socket.bind"))
# A datagram socket is pointed at these for DNS, or just to learn this machine's own address.
_HARMLESS_DATAGRAM_PORTS = (0, 1, 53, 80, 5353)

_names: dict[str, str] = {}  # by IP address, the host that was looked up
_bound: WeakSet[Any] = WeakSet()
_peers: set[str] = set()
_unwatched_sends: list[tuple[type, str]] = []
_allowed = scopes.per_run(set[tuple[int, str]])  # a span's id, and a target


def install() -> None:
    sys.addaudithook(_audit)


def patch(socket: Any) -> None:
    replace(socket, "getaddrinfo", _look_up)
    _watch_sending(socket.socket, "send", "sendall")


def patch_ssl(ssl: Any) -> None:
    _watch_sending(ssl.SSLSocket, "send")


def patch_asyncio(asyncio: Any) -> None:
    wrap_method(asyncio.selector_events.BaseSelectorEventLoop, "sock_connect", _connect_in_loop)
    if proactor := getattr(asyncio, "IocpProactor", None):  # Windows' event loop raises no audit events
        wrap_method(asyncio.ProactorEventLoop, "sock_connect", _connect_in_loop)
        wrap_method(proactor, "send", _send_in_loop)
        wrap_method(proactor, "sendto", _send_datagram_in_loop)


def patch_spawning(_: Any) -> None:
    wrap("multiprocessing.spawn:get_preparation_data", _spawn_worker)


def ask_first(target: str, action: str = "", via: Via = "socket", reads: bool = False) -> None:
    """Raises if it must not be used. Each step asks once for each target."""
    span = spans.current.get()
    if not boundary.watching() or (key := (span.id if span else 0, target)) in _allowed():
        return
    if libraries.called_by(*libraries.TELEMETRY):
        if is_rerun():
            raise not_made(target)
        return
    reads = reads or libraries.called_by(*libraries.VECTOR_STORES)
    if not announce(via, action or f"connect to {target}", target, target.partition("/")[0], reads=reads):
        raise not_made(target)
    _allowed().add(key)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if event == "socket.bind":
        with suppress(TypeError):  # one of `_socket`'s own
            _bound.add(args[0])
    elif event in _SENDS:
        if target := _outside_target(*args):
            ask_first(target)
    elif boundary.watching():
        program = os.fsdecode(args[1 if event == "os.spawn" else 0])
        ask_first(program, program, "process")


def _outside_target(connection: Any, address: Any) -> str:
    """The outside address that a socket talks to. Traffic within the process and address look-ups have none."""
    if address is None or not boundary.watching() or libraries.called_by("multiprocessing") or _is_our_own(address):
        return ""
    is_datagram = connection.type == sys.modules["_socket"].SOCK_DGRAM
    if is_datagram and isinstance(address, tuple) and address[1] in _HARMLESS_DATAGRAM_PORTS:
        return ""
    _peers.add(target := _name_of(address))
    _wrap_sends()
    return target


def _name_of(address: Any) -> str:
    return f"{_names.get(address[0], address[0])}:{address[1]}" if isinstance(address, tuple) else os.fsdecode(address)


def _is_our_own(address: Any) -> bool:
    for listener in list(_bound):
        with suppress(OSError):
            own = listener.getsockname()
            is_local = isinstance(address, tuple) and address[0] in ("localhost", "127.0.0.1", "::1")
            if own == address or (is_local and own[1:2] == address[1:2]):
                return True
    return False


def _look_up(original: Original, host: Any, *args: Any, **kwargs: Any) -> Any:
    found = original(host, *args, **kwargs)
    if host:
        _names.update({each[4][0]: os.fsdecode(host) for each in found})
    return found


def _watch_sending(owner: type, *methods: str) -> None:
    """Not before the first outside peer. Most programs have none, and their event loops send all the time."""
    _unwatched_sends.extend((owner, method) for method in methods)
    if _peers:
        _wrap_sends()


def _wrap_sends() -> None:
    with suppress(IndexError):
        while True:
            owner, method = _unwatched_sends.pop()
            setattr(owner, method, _watching_use(getattr(owner, method)))


def _watching_use(send: Original) -> Original:
    """A tool may write to a connection that was opened before it began, which raises no audit event."""

    @functools.wraps(send)
    def watched(connection: Any, *args: Any, **kwargs: Any) -> Any:
        _note_use(connection)
        return send(connection, *args, **kwargs)

    return watched


def _note_use(connection: Any) -> None:
    if _peers and boundary.observations():
        target = ""
        with suppress(OSError, AttributeError):  # an event loop writes to pipes too
            target = _name_of(connection.getpeername())
        if target in _peers:
            ask_first(target)


def _send_in_loop(original: Original, proactor: Any, connection: Any, *args: Any) -> Any:
    _note_use(connection)
    return original(proactor, connection, *args)


def _send_datagram_in_loop(
    original: Original, proactor: Any, connection: Any, data: Any, flags: int = 0, addr: Any = None
) -> Any:
    _audit("socket.sendto", (connection, addr))
    return original(proactor, connection, data, flags, addr)


async def _connect_in_loop(original: Original, loop: Any, connection: Any, address: Any) -> Any:
    if (target := _outside_target(connection, address)) and not libraries.called_by(*libraries.TELEMETRY):
        reads = libraries.called_by(*libraries.VECTOR_STORES)
        await off_loop(functools.partial(ask_first, target, reads=reads))
    return await original(loop, connection, address)


def _spawn_worker(original: Original, name: str) -> Any:
    ask_first("multiprocessing", "start Python workers, whose requests can't be watched", "process")
    return original(name)
