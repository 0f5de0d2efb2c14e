"""Finding a library's function by name, and putting a wrapper around it."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import faults

Original = Callable[..., Any]
Wrapper = Callable[..., Any]  # gets the original, and then the call's own arguments

_wrapped: set[object] = set()
_left_alone: dict[Wrapper, Callable[[type], bool]] = {}
_awaited: dict[str, list[Callable[[ModuleType], None]]] = {}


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
        # A package's modules import functions by name, so each holds a reference of its own.
        package = f"{module_name.partition('.')[0]}."
        importers = [module for key, module in list(sys.modules.items()) if key.startswith(package)]
        for module in [owner, *importers]:
            if getattr(module, "__dict__", {}).get(name) is original:
                setattr(module, name, replacement)


def when_imported(module_name: str, patch: Callable[[ModuleType], None]) -> None:
    """Call `patch` on a module as soon as it has been imported, or now if it already has."""
    if module := sys.modules.get(module_name):
        return _apply(patch, module)
    if not _awaited:
        sys.meta_path.insert(0, _ImportWatcher())
    return _awaited.setdefault(module_name, []).append(patch)


class _ImportWatcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _awaited:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for patch in _awaited[name]:
            _apply(patch, module)


def _apply(patch: Callable[[ModuleType], None], module: ModuleType) -> None:
    try:
        patch(module)
    except Exception as error:
        faults.report(error)


def wrap_method(owner: Any, name: str, wrapper: Wrapper) -> None:
    """Does nothing where the method is absent or wrapped already."""
    held = inspect.getattr_static(owner, name, None)
    if isinstance(held, (staticmethod, classmethod)):
        if held.__func__ not in _wrapped:
            setattr(owner, name, type(held)(_around(held.__func__, wrapper)))
    elif inspect.isfunction(held) and held not in _wrapped:
        setattr(owner, name, _around(held, wrapper))


def wrap_again(owner: Any, name: str, wrapper: Wrapper) -> None:
    """Put one more wrapper around a function or a plain method, if it is there."""
    if inspect.isfunction(held := inspect.getattr_static(owner, name, None)):
        setattr(owner, name, _around(held, wrapper))


def except_for(is_left_alone: Callable[[type], bool]) -> Callable[[faults.F], faults.F]:
    """For a method's wrapper. On objects of such a class, the original is called at next to no cost."""

    def mark(wrapper: faults.F) -> faults.F:
        _left_alone[wrapper] = is_left_alone
        return wrapper

    return mark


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

    bare = awaiting if inspect.iscoroutinefunction(wrapper) else plain
    needs_guard = faults.handlers and wrapper not in faults.unguarded
    replacement = faults.guarded(original, wrapper) if needs_guard else bare
    if wrapper in _left_alone:
        replacement = _either(original, replacement, _left_alone[wrapper])
    _wrapped.add(functools.wraps(original)(replacement))
    return replacement


def _either(original: Original, wrapped: Original, is_left_alone: Callable[[type], bool]) -> Original:
    def plain(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return (original if is_left_alone(type(self)) else wrapped)(self, *args, **kwargs)

    async def awaiting(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await (original if is_left_alone(type(self)) else wrapped)(self, *args, **kwargs)

    # Nobody asks whether a private method is a coroutine function, and one coroutine less is quicker.
    return awaiting if inspect.iscoroutinefunction(wrapped) and not original.__name__.startswith("_") else plain
