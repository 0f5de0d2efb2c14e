"""Keeping a mistake in one of our wrappers away from a program that is only being recorded."""

from __future__ import annotations

import functools
import inspect
import os
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

# What a mistake raises. Other errors, such as a broken connection's, pass through our code on their way to the program.
_MISTAKES = (AssertionError, AttributeError, LookupError, NameError, RecursionError, TypeError, ValueError, ImportError)
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
_STANDARD_FOLDER = os.path.dirname(os.__file__)  # noqa: PTH120

handlers: list[Callable[[Exception], None]] = []  # while there is none, a mistake is raised like any other error
unguarded: set[Function] = set()
# The function that is wrapped and, once it has been called, its result and its error.
_attempt: ContextVar[list[Any] | None] = ContextVar("crewtui attempt", default=None)


def report(error: Exception) -> None:
    """Call this in an `except` clause."""
    if not handlers:
        raise error
    handlers[-1](error)


def cannot_fail(wrapper: F) -> F:
    """For a small wrapper that is called very often. It goes without a guard, which would cost more than it does."""
    unguarded.add(wrapper)
    return wrapper


def guarded(original: Function, wrapper: Function) -> Function:
    """`wrapper` around `original`. If the wrapper fails, the program gets what the original gives, run only once."""

    def tracked(*args: Any, **kwargs: Any) -> Any:
        attempt = own if (own := _attempt.get()) and own[0] is original else [original]
        try:
            result = original(*args, **kwargs)
        except Exception as error:
            attempt[1:] = None, error
            raise
        attempt[1:] = result, None
        return result

    async def atracked(*args: Any, **kwargs: Any) -> Any:
        attempt = own if (own := _attempt.get()) and own[0] is original else [original]
        try:
            result = await original(*args, **kwargs)
        except Exception as error:
            attempt[1:] = None, error
            raise
        attempt[1:] = result, None
        return result

    def plain(*args: Any, **kwargs: Any) -> Any:
        attempt: list[Any] = [original]
        token = _attempt.set(attempt)
        try:
            return wrapper(inner, *args, **kwargs)
        except _MISTAKES as error:
            if not _is_ours(error, attempt):
                raise
            report(error)
            outcome = attempt[1:]
        finally:
            _attempt.reset(token)
            attempt[:] = [None]  # a task that was started inside has it in its context
        return _returned(*outcome) if outcome else original(*args, **kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        outer = _attempt.get()
        attempt: list[Any] = [original]
        _attempt.set(attempt)
        try:
            return await wrapper(inner, *args, **kwargs)
        except _MISTAKES as error:
            if not _is_ours(error, attempt):
                raise
            report(error)
            outcome = attempt[1:]
        finally:
            _attempt.set(outer)  # a token would be refused if the coroutine is closed from another context
            attempt[:] = [None]
        return _returned(*outcome) if outcome else await original(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(wrapper)
    inner = functools.wraps(original)(atracked if is_async else tracked)
    return awaiting if is_async else plain


def _returned(result: Any, error: Exception | None) -> Any:
    if error:
        raise error
    return result


def _is_ours(error: Exception, attempt: list[Any]) -> bool:
    """Whether our code raised it, by itself or through the standard library, and not on the program's behalf."""
    if attempt[1:] and attempt[2] is error:
        return False
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(code.co_filename == __file__ and code.co_name.endswith("tracked") for code in codes):
        return False
    files = (code.co_filename for code in codes)
    return all(file.startswith((_OUR_FOLDER, "<")) or _is_standard(file) for file in files)


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD_FOLDER) and "site-packages" not in file
