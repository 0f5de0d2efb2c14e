"""A web app, set up as its server would have, and the request that a replayed function is given."""

from __future__ import annotations

import asyncio
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...wire.entries import Entry
from .. import start_up
from ..entry.web import APP_CLASSES
from ..patching import Original, find, when_imported, wrap_again
from . import project_code
from .arguments import Reader
from .django_requests import django_request


class App:
    """Making it imports the app's module and enters its lifespan. The project may have no app at all."""

    def __init__(self, entry: Entry, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._request = loop, entry.get("request", {})
        self._app: Any = None
        self._state: dict[str, Any] = {}  # what the lifespan yields
        if "app" in entry:
            self._load(*entry["app"])
        if hasattr(self._app, "router"):
            started = loop.create_future()
            with start_up.starting_up("lifespan"):
                self._lifespan = loop.create_task(self._live(started))
            loop.run_until_complete(started)

    def call(self, work: Callable[[], Any]) -> Any:
        """Starlette runs a plain function on a thread, beside an event loop that it may call into."""
        if hasattr(self._app, "router") and not inspect.iscoroutinefunction(work):
            return self._loop.run_until_complete(find("starlette.concurrency:run_in_threadpool")(work))
        return work()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Flask keeps the app and the request in globals."""
        if not hasattr(self._app, "test_request_context"):
            yield
            return
        request = self._read_request(Reader()) if self._request else {}
        data = request.get("body")
        if "form" in request:
            files = [(name, (io.BytesIO(content), filename)) for name, filename, content in request["files"]]
            data = find("werkzeug.datastructures:MultiDict")([*map(tuple, request["form"]), *files])
            request["headers"].pop("content-type", None)  # it names a boundary
        options = {"method": request.get("method", "GET"), "query_string": request.get("query", b"").decode("latin-1")}
        with self._app.test_request_context(
            request.get("path", "/"), headers=request.get("headers"), data=data, **options
        ):
            vars(find("flask:g")._get_current_object()).update(request.get("g", {}))
            dict.update(find("flask:session")._get_current_object(), request.get("session", {}))
            yield

    def request_for(self, reader: Reader) -> Any:
        """Starlette's or Django's."""
        request = self._read_request(reader)
        if request.get("framework") == "django":
            return django_request(request)
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in request["headers"].items()]
        scope = {key: request[key] for key in ("method", "path", "path_params", "session")}
        scope |= {
            "type": "http",
            "scheme": "http",
            "root_path": "",
            "query_string": request["query"],
            "headers": headers,
        }
        scope |= {
            "app": self._app,
            "router": getattr(self._app, "router", None),
            "state": request["state"] | self._state,
        }
        scope |= {"client": ("127.0.0.1", 0), "server": ("127.0.0.1", 80)}
        made = find("starlette.requests:Request")(scope, asyncio.Event().wait)  # the client never disconnects
        made._body = request["body"]
        if "form" in request:
            made._form = find("starlette.datastructures:FormData")(list(map(tuple, request["form"])))
        return made

    def _read_request(self, reader: Reader) -> dict[str, Any]:
        request: dict[str, Any] = reader.read({key: part for key, part in self._request.items() if key != "headers"})
        return request | {"headers": reader.read_named(self._request["headers"])}

    def _load(self, file: str, module: str, maker: str) -> None:
        if maker == "<settings>":
            os.environ["DJANGO_SETTINGS_MODULE"] = project_code.module(file, module).__name__
            find("django:setup")()
            return
        for name, kind in APP_CLASSES.items():
            when_imported(name, lambda loaded, kind=kind: wrap_again(getattr(loaded, kind), "__init__", self._made))  # type: ignore[misc]
        loaded = project_code.module(file, module)
        if self._app is None:
            project_code.call_factory(loaded, maker)

    def _made(self, original: Original, app: Any, /, *args: Any, **kwargs: Any) -> None:
        original(app, *args, **kwargs)
        if self._app is None and not type(app).__module__.startswith("gradio"):
            self._app = app

    async def _live(self, started: asyncio.Future[None]) -> None:
        """It is never shut down, since the request had no part in that."""
        try:
            async with self._app.router.lifespan_context(self._app) as state:
                self._state = dict(state or {})
                started.set_result(None)
                await asyncio.Event().wait()
        except (Exception, start_up.OtherRun) as error:  # the request may need nothing of what failed
            print(f"crewtui: the app's start-up failed here, and the replay goes on: {error!r}", file=sys.stderr)
        finally:
            if not started.done():
                started.set_result(None)
