"""Finding a function of CrewAI's by name, and putting a wrapper around it."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

Original = Callable[..., Any]
Wrapper = Callable[..., Any]  # gets the original, and then the call's own arguments

_wrapped: set[object] = set()


def find(path: str) -> Any:
    """What `module` or `module:Class.name` names, or None if this version doesn't have it."""
    module_name, _, attributes = path.partition(":")
    try:
        found: Any = importlib.import_module(module_name)
    except ImportError:
        return None
    for name in filter(None, attributes.split(".")):
        found = getattr(found, name, None)
    return found


def wrap(path: str, wrapper: Wrapper, subclasses: bool = False) -> None:
    module_name, _, attributes = path.partition(":")
    class_name, _, name = attributes.rpartition(".")
    owner = find(f"{module_name}:{class_name}")
    if subclasses:
        _wrap_family(owner, name, wrapper)
    elif class_name:
        wrap_method(owner, name, wrapper)
    else:
        original = getattr(owner, name)
        replacement = _around(original, wrapper)
        # CrewAI's modules import functions by name, so each holds a reference of its own.
        importers = [module for key, module in list(sys.modules.items()) if key.startswith("crewai.")]
        for module in [owner, *importers]:
            if getattr(module, "__dict__", {}).get(name) is original:
                setattr(module, name, replacement)


def wrap_method(owner: Any, name: str, wrapper: Wrapper) -> None:
    """Does nothing where the method is absent or wrapped already."""
    held = inspect.getattr_static(owner, name, None)
    if isinstance(held, (staticmethod, classmethod)):
        if held.__func__ not in _wrapped:
            setattr(owner, name, type(held)(_around(held.__func__, wrapper)))
    elif inspect.isfunction(held) and held not in _wrapped:
        setattr(owner, name, _around(held, wrapper))


def _wrap_family(base: Any, name: str, wrapper: Wrapper) -> None:
    """Providers load late, and the user's own classes later still, so future subclasses are wrapped too."""
    family = [base]
    for member in family:
        wrap_method(member, name, wrapper)
        family += member.__subclasses__()
    earlier = vars(base).get("__init_subclass__")

    def init_subclass(cls: Any, /, **options: Any) -> None:
        if earlier:
            earlier.__func__(cls, **options)
        else:
            super(base, cls).__init_subclass__(**options)
        wrap_method(cls, name, wrapper)

    base.__init_subclass__ = classmethod(init_subclass)


def _around(original: Original, wrapper: Wrapper) -> Original:
    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(original, *args, **kwargs)

    replacement = functools.wraps(original)(awaiting if inspect.iscoroutinefunction(wrapper) else plain)
    _wrapped.add(replacement)
    return replacement
