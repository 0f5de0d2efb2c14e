"""What web frameworks add to a call: the app that it belongs to, and the request."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from types import CodeType
from typing import Any

from ...wire.protocol import Json
from ...wire.secrets.names import sort_of
from .. import boundary
from ..context import carried
from ..patching import Original, when_imported, wrap, wrap_again
from .calls import Call, note_call, project_frames
from .data import NotData, Writer, name_in_project, project_modules

APP_CLASSES = {"fastapi.applications": "FastAPI", "starlette.applications": "Starlette", "flask.app": "Flask"}
_CREDENTIAL_PARTS = {"headers", "cookies", "authorization", "auth"}
_USER_FIELDS = ("id", "username", "email", "first_name", "last_name", "is_staff", "is_superuser")

_makers: list[tuple[str, str, str]] = []
_flask: ContextVar[tuple[float, Any]] = carried("flask request", (0.0, None))


def install() -> None:
    for module, name in APP_CLASSES.items():
        when_imported(module, lambda loaded, name=name: wrap_again(getattr(loaded, name), "__init__", _make_app))  # type: ignore[misc]
    when_imported("fastapi.routing", _watch_fastapi)
    when_imported("flask.app", lambda module: wrap_again(module.Flask, "dispatch_request", _dispatch_in_flask))
    when_imported("gradio.helpers", lambda _: wrap("gradio.helpers:special_args", _call_in_gradio))


def app_maker() -> tuple[str, str, str] | None:
    """The file, module and function that made the project's app. For Django, its settings."""
    if "django" in sys.modules and (settings := os.environ.get("DJANGO_SETTINGS_MODULE")):
        own = (module for module in project_modules() if module.__name__ == settings)
        return next(((name_in_project(str(module.__file__)), settings, "<settings>") for module in own), None)
    if not _makers and any(name in sys.modules for name in APP_CLASSES):  # it was made before the recording began
        for module in project_modules():
            if any(type(each).__module__ in APP_CLASSES for each in vars(module).copy().values()):
                _makers.append((name_in_project(str(module.__file__)), module.__name__, "<module>"))
    return next(iter(_makers), None)


def request_of(call: Call, began: float) -> Json | None:
    if call.request is None:
        return _flask_request(began, call)
    return _starlette_request(call.request) if _is_starlettes(call.request) else _django_request(call.request)


def may_need_the_service(code: CodeType, request: Json) -> bool:
    """A replay lacks the request's credentials, and the database that a Django view reaches without an argument."""
    hidden = (name for name, value in request["headers"].items() if sort_of(name) and isinstance(value, str))
    return request["framework"] == "django" or (any(hidden) and not _CREDENTIAL_PARTS.isdisjoint(code.co_names))


def _is_starlettes(request: Any) -> bool:
    return type(request).__module__.startswith("starlette")


def _flask_request(began: float, call: Call) -> Json | None:
    """The request, if the call is to its view or to a module that uses Flask."""
    when, noted = _flask.get()
    if noted is None or when < began:
        return None
    held = list(vars(sys.modules.get(call.module, sys)).values())
    if not call.is_registered and not any(type(each).__name__ == "LocalProxy" for each in held):
        return None
    request, kept = noted
    cached = vars(request)
    body = cached.get("_cached_data", b"")
    parts = {"method": request.method, "path": request.path, "query": request.query_string, "body": body}
    if "form" in cached and not body:
        uploads = [(name, file.filename, _content_of(file.stream)) for name, file in request.files.items(multi=True)]
        parts |= {"form": list(map(list, request.form.items(multi=True))), "files": uploads}
    return {**_written(parts, request.headers), **kept, "framework": "flask"}


def _starlette_request(request: Any) -> Json:
    scope, form = request.scope, getattr(request, "_form", None)
    if getattr(request, "_stream_consumed", False) and form is None and not hasattr(request, "_body"):
        raise NotData("streamed request")
    parts = {"method": scope["method"], "path": scope["path"], "query": scope["query_string"]}
    parts |= {"body": getattr(request, "_body", b""), "path_params": scope.get("path_params", {})}
    parts |= {"form": list(map(list, form.multi_items()))} if form else {}
    kept = {part: Writer().those_that_are_data(scope.get(part, {}).items()) for part in ("state", "session")}
    return _written(parts, request.headers.items()) | kept | {"framework": "starlette"}


def _django_request(given: Any) -> Json:
    """Only what has been read already, since reading more would use up the body or query the database."""
    request = vars(given).get("_request", given)  # REST framework wraps Django's
    cached = vars(request)
    parts = {"method": request.method, "path": request.path, "query": request.META.get("QUERY_STRING", "")}
    if cached.get("_post") or cached.get("_files"):
        parts["form"] = [[name, value] for name, values in request.POST.lists() for value in values]
        files = [(name, file) for name, files in request.FILES.lists() for file in files]
        parts["files"] = [(name, file.name, file.content_type, _content_of(file.file)) for name, file in files]
    elif request._read_started and "_body" not in cached:  # as older versions of REST framework leave it
        parts["body"] = json.dumps(vars(given)["_full_data"]).encode()
    else:
        parts["body"] = cached.get("_body", b"")
    session = getattr(cached.get("session"), "_session_cache", {}).items()
    own = ((name, value) for name, value in session if not name.startswith("_"))  # the others prove who has logged in
    kept = {"session": Writer().those_that_are_data(own), "is_rest": given is not request}
    if cached.get("user") is not None:
        kept["user"] = _django_user(cached.get("_acached_user", cached["user"]))  # `auser()` keeps its own
    return _written(parts, request.headers.items()) | kept | {"framework": "django"}


def _django_user(user: Any) -> Json:
    """Who it is, and no more. Empty for one who is anonymous, or whom nothing has looked up yet."""
    held = vars(vars(user)["_wrapped"]) if hasattr(vars(user).get("_wrapped"), "pk") else vars(user)
    return Writer().those_that_are_data((name, held[name]) for name in _USER_FIELDS if name in held)


def with_variables(values: Json) -> Json:
    """A credential that the service holds in a variable is recorded by that name, since a desk has its own."""
    named = {}
    for name, value in values.items():
        if isinstance(value, str) and value and sort_of(name):
            scheme, _, secret = value.rpartition(" ")
            holders = (key for key, held in os.environ.items() if held == secret and sort_of(key))
            if scheme in ("", "Bearer", "Token") and (holder := next(holders, None)):
                named[name] = {"$": "variable", "name": holder, "scheme": scheme}
    return values | named


def _written(parts: Json, headers: Iterable[tuple[str, str]]) -> Json:
    written: Json = Writer().write(parts)
    return written | {"headers": with_variables({name.lower(): value for name, value in headers})}


def _content_of(stream: Any) -> bytes:
    stream = getattr(stream, "_file", stream)
    if not hasattr(stream, "getvalue") or stream.closed:
        raise NotData("large upload")
    return bytes(stream.getvalue())


def _make_app(original: Original, app: Any, /, *args: Any, **kwargs: Any) -> None:
    original(app, *args, **kwargs)
    with suppress(Exception):
        maker = next(project_frames())
        file = name_in_project(maker.f_code.co_filename)
        # A library may make apps of its own, as Gradio does. `uvicorn.run("main:app")` imports its script again.
        if maker is next(boundary.callers()) and (not _makers or _makers[0][0] == file):
            _makers[:] = [(file, maker.f_globals["__name__"], maker.f_code.co_name)]


def _watch_fastapi(routing: Any) -> None:
    solve = routing.solve_dependencies

    async def solve_dependencies(*args: Any, **kwargs: Any) -> Any:
        solved = await solve(*args, **kwargs)
        with suppress(Exception):
            note_call(kwargs["dependant"].call, (), solved[0] if isinstance(solved, tuple) else solved.values)
        return solved

    routing.solve_dependencies = solve_dependencies


def _dispatch_in_flask(original: Original, app: Any, *args: Any, **kwargs: Any) -> Any:
    with suppress(Exception):
        flask = sys.modules["flask"]
        request, context = flask.request._get_current_object(), vars(flask.globals._cv_request.get())
        # Reading the session through Flask would add a header to the response.
        held = {"g": vars(flask.g._get_current_object()), "session": context.get("_session", context.get("session"))}
        kept = {part: Writer().those_that_are_data(dict.items(values)) for part, values in held.items()}
        _flask.set((time.perf_counter(), (request, kept)))
        note_call(app.view_functions[request.url_rule.endpoint], (), request.view_args)
    return original(app, *args, **kwargs)


def _call_in_gradio(original: Original, function: Any, *args: Any, **kwargs: Any) -> Any:
    """Gradio works out a function's arguments just before it calls it, and also once, without inputs, to set it up."""
    found = original(function, *args, **kwargs)
    if args and args[0] is not None:
        with suppress(Exception):
            note_call(function, found[0], {})
    return found
