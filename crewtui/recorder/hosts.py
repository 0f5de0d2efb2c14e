"""The servers and tools that run a project's code piece by piece. Each piece may become a run of its own."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary, finalize

from ..capture import faults, scopes, spans
from ..capture.patching import Original, Wrapper, when_imported, wrap_again
from .jobs import Request


class _WebRequest(Request):
    pass


class _Inside:
    """Runs a block as part of a run, and then closes that, unless `goes_on` has been set."""

    def __init__(self, run: Request) -> None:
        self.run, self.goes_on = run, False

    def __enter__(self) -> _Inside:
        self._outer = scopes.current.get(), spans.current.get(), scopes.settled.get()
        self.run.edge = sys._getframe(1)
        scopes.current.set(self.run)
        spans.current.set(None)
        scopes.settled.set(False)
        return self

    def __exit__(self, _type: object, raised: BaseException | None, _traceback: object) -> None:
        try:
            self.run.edge = None
            if not self.goes_on:
                self.run.close(raised)
        except Exception as error:
            faults.report(error)
        scopes.current.set(self._outer[0])
        spans.current.set(self._outer[1])
        scopes.settled.set(self._outer[2])


def _is_in_web_request() -> bool:
    """The server has opened one already, or an application that this one is mounted in."""
    return isinstance(run := scopes.current.get(), _WebRequest) and run.is_open


# ASGI


async def _serve_asgi(app: Callable[..., Any], scope: Any, receive: Any, send: Any) -> Any:
    if scope["type"] != "http":
        return await app(scope, receive, send)
    traceparent = next((value for name, value in scope.get("headers", ()) if name == b"traceparent"), b"")
    with _Inside(_WebRequest(f"{scope.get('method')} {scope.get('path')}", traceparent.decode("latin-1"))):
        return await app(scope, receive, send)


def _load_uvicorn(original: Original, config: Any) -> None:
    original(config)
    config.loaded_app = functools.partial(_serve_asgi, config.loaded_app)


def _wrap_asgi_app(name: str, module: ModuleType) -> None:
    """Its parameters must stay as they are. uvicorn takes whatever can be called without any for a factory."""
    original = (cls := getattr(module, name)).__call__

    @functools.wraps(original)
    async def call(self: Any, scope: Any, receive: Any, send: Any) -> Any:
        if _is_in_web_request():
            return await original(self, scope, receive, send)
        return await _serve_asgi(functools.partial(original, self), scope, receive, send)

    cls.__call__ = call


# WSGI. Only the server sees the end of a streamed response.


def _serve_gunicorn(original: Original, worker: Any, *args: Any) -> Any:
    request = next(each for each in args if hasattr(each, "method"))
    traceparent = next((value for name, value in request.headers if name == "TRACEPARENT"), "")
    with _Inside(_WebRequest(f"{request.method} {request.path}", traceparent)):
        return original(worker, *args)


def _serve_werkzeug(original: Original, handler: Any) -> Any:
    label = f"{handler.command} {handler.path.partition('?')[0]}"
    with _Inside(_WebRequest(label, handler.headers.get("traceparent", ""))):
        return original(handler)


def _call_wsgi_app(original: Original, app: Any, environ: Any, start_response: Any) -> Any:
    if _is_in_web_request():
        return original(app, environ, start_response)
    label = f"{environ.get('REQUEST_METHOD')} {environ.get('SCRIPT_NAME', '')}{environ.get('PATH_INFO', '')}"
    with _Inside(_WebRequest(label, environ.get("HTTP_TRACEPARENT", ""))):
        return original(app, environ, start_response)


def _answer_with_error(original: Original, *args: Any, **kwargs: Any) -> Any:
    """Flask and Django turn an exception into a response, so the server never sees it."""
    error = next((each for each in args if isinstance(each, Exception)), None) or sys.exc_info()[1]
    if isinstance(run := scopes.current.get(), _WebRequest):
        run.note_error(error)
    return original(*args, **kwargs)


# Pages, notebooks and tests

_generating: WeakKeyDictionary[Any, Request] = WeakKeyDictionary()  # by the iterator of a Gradio function


def _run_streamlit_script(original: Original, script: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
    def run() -> Any:
        with _Inside(Request()):
            return script()

    return original(run, *args, **kwargs)


async def _call_gradio_function(original: Original, blocks: Any, *args: Any, **kwargs: Any) -> Any:
    """Gradio calls it again for each value of a generator, unless the user has cancelled."""
    iterator = args[2] if args[2:] else kwargs.get("iterator")
    with _Inside((iterator and _generating.get(iterator)) or Request()) as inside:
        answer = await original(blocks, *args, **kwargs)
        if (following := answer.get("iterator")) is not None:
            inside.goes_on = True
            if following not in _generating:
                _generating[following] = inside.run
                finalize(following, inside.run.close).atexit = False
        return answer


async def _run_cell(original: Original, shell: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(run := scopes.current.get(), _Cell) and run.is_open:  # a magic such as %%capture runs a cell too
        return await original(shell, *args, **kwargs)
    with _Inside(_Cell()) as inside:
        outcome = await original(shell, *args, **kwargs)
        inside.run.note_error(outcome.error_in_exec)
        return outcome


class _Cell(Request):
    pass


def _run_test(original: Original, test: Any) -> Any:
    with _Inside(Request(test.nodeid)):
        return original(test)


_ASGI_APPS = {"starlette.applications": "Starlette", "django.core.handlers.asgi": "ASGIHandler"}
_WRAPPERS: dict[str, Wrapper] = {
    "uvicorn.config:Config.load": _load_uvicorn,
    "gunicorn.workers.sync:SyncWorker.handle_request": _serve_gunicorn,
    "gunicorn.workers.gthread:ThreadWorker.handle_request": _serve_gunicorn,
    "gunicorn.workers.base_async:AsyncWorker.handle_request": _serve_gunicorn,
    "werkzeug.serving:WSGIRequestHandler.run_wsgi": _serve_werkzeug,
    "flask.app:Flask.wsgi_app": _call_wsgi_app,
    "flask.app:Flask.handle_exception": _answer_with_error,
    "django.core.handlers.wsgi:WSGIHandler.__call__": _call_wsgi_app,
    "django.core.handlers.exception:handle_uncaught_exception": _answer_with_error,
    "streamlit.runtime.scriptrunner.script_runner:exec_func_with_error_handling": _run_streamlit_script,
    "gradio.blocks:Blocks.call_function": _call_gradio_function,
    "IPython.core.interactiveshell:InteractiveShell.run_cell_async": _run_cell,
    "_pytest.python:Function.runtest": _run_test,
}


def install() -> None:
    for module, name in _ASGI_APPS.items():
        when_imported(module, functools.partial(_wrap_asgi_app, name))
    for path, wrapper in _WRAPPERS.items():
        module, _, name = path.partition(":")
        when_imported(module, functools.partial(_wrap, name, wrapper))


def _wrap(path: str, wrapper: Wrapper, module: ModuleType) -> None:
    owner, _, name = path.rpartition(".")
    wrap_again(getattr(module, owner, None) if owner else module, name, wrapper)
