"""What a tool's code can reach: the program's objects, and the packages that it uses."""

from __future__ import annotations

import dis
import functools
import importlib.util
import inspect
import itertools
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .contents import CACHED_FUNCTION, CODE_TYPES, Contents, Part, is_per_thread
from .ownership import attributes_of, is_own_class, is_own_function, is_own_module, is_plain_class, package_of

# Code that mentions the first also uses the others, by way of a framework. An adapter adds its own.
implied_names: dict[str, tuple[str, ...]] = {}

# Code that uses these may change data in place.
_CHANGING_STEPS = ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_ATTR")
CHANGING_NAMES = frozenset(
    """
    append appendleft extend insert add update setdefault remove discard pop popleft popitem clear sort reverse
    setattr shuffle heappush heappop put fill
    """.split()  # noqa: SIM905
)

_not_yet_imported: set[str] = set()  # modules that some tool imports inside its code


class Variable(NamedTuple):
    """A global, a closure's variable, a default argument or an attribute, with what it holds now."""

    name: str  # of its stamp
    owner: Any
    key: str
    value: Any
    parts: dict[str, Part]
    is_late: bool  # its module was imported by a tool, so the program has not set it up

    @property
    def is_shared(self) -> bool:
        return not is_per_thread(self.value)


class _Names(NamedTuple):
    of_globals: list[str]
    mentioned: frozenset[str]  # also attributes, and strings that `getattr` might be given
    imports: list[tuple[str, int, tuple[str, ...]]]  # the module, its level, and what is taken from it
    sets_any: bool  # a global or an attribute, by assigning it or by importing
    changes_any: bool  # an object in place, other than by calling a method of a list or a dict that it has just made


class _Namespace(NamedTuple):
    """A module, a class or a framework's object. Only what the code mentions of it is reached."""

    label: str
    owner: Any
    held: Mapping[str, Any]


class Reach:
    def __init__(self, code: Iterable[Any], owner: Any, settings: Mapping[str, Any]) -> None:
        self.variables: dict[str, Variable] = {}
        self.packages: set[str] = set()
        self.mentioned: set[str] = set()
        self.http_clients: list[Any] = []
        self.with_documents: list[str] = []  # the variables that hold one
        self.may_grow = False  # running the code may import a module, or make a global
        self.may_change = False  # it may change an object in place
        self._met: dict[int, Any] = {}
        self._waiting: list[Any] = []
        self._bound: set[tuple[int, str]] = set()
        self._namespaces: list[_Namespace] = []
        for key, value in settings.items():
            self._add_variable(f"setting:{key}", owner, key, value)
        for each in code:
            if isinstance(each, type):
                self._follow_class(each, whole=True)
            else:
                self._bind("", each, getattr(each, "__name__", "the tool"), each)
        while self._waiting or self._bind_mentioned():
            with suppress(
                Exception
            ):  # an odd object must not break the program, and the fingerprint still has its code
                self._follow(self._waiting.pop())

    def _meet(self, code: Any) -> None:
        if id(code) not in self._met:
            self._met[id(code)] = code
            self._waiting.append(code)

    def _bind_mentioned(self) -> bool:
        """Returns whether that has turned up more code."""
        for label, owner, held in list(self._namespaces):
            keys = (key for key in list(held) if type(key) is str)
            for key in sorted(key for key in keys if key in self.mentioned or key.lstrip("_") in self.mentioned):
                self._bind(label, owner, key, held[key])
        return bool(self._waiting)

    def _bind(self, label: str, owner: Any, key: str, value: Any) -> None:
        cls = type(value)
        if issubclass(cls, ModuleType) or (issubclass(cls, CODE_TYPES) and value.__name__ == key):
            self._meet(value)  # the fingerprint covers a definition under its own name
        elif cls in (staticmethod, classmethod, property, functools.cached_property):
            for name in ("__func__", "fget", "fset", "func"):
                if function := getattr(value, name, None):
                    self._bind(label, value, key, function)
        elif key.startswith("__") and cls is not FunctionType:
            return
        elif (id(owner), key) not in self._bound:
            self._add_variable(f"objects:{label}{key}", owner, key, value)

    def _add_variable(self, name: str, owner: Any, key: str, value: Any) -> None:
        self._bound.add((id(owner), key))
        while name in self.variables:
            name += "'"
        is_late = type(owner) is dict and owner.get("__name__") in _not_yet_imported
        contents = Contents(key, value, self._meet)
        self.variables[name] = Variable(name, owner, key, value, contents.parts, is_late)
        self.http_clients += contents.http_clients
        if contents.holds_document:
            self.with_documents.append(name)

    def _follow(self, code: Any) -> None:
        cls = type(code)
        if cls is FunctionType:
            self._follow_function(code)
        elif issubclass(cls, ModuleType):
            self._follow_module(code)
        elif issubclass(cls, type):
            self._follow_class(code, whole=is_plain_class(code))
        elif is_own_class(cls):
            self._namespaces.append(_Namespace(f"{cls.__name__}.", code, attributes_of(code)))
            self._meet(cls)
        else:
            self.packages.add(package_of(code))

    def _follow_module(self, module: ModuleType) -> None:
        held = object.__getattribute__(module, "__dict__")
        if is_own_module(module) or _is_own_namespace_package(held):
            self._namespaces.append(_Namespace(_label(held), held, held))
        if not is_own_module(module) or not held["__file__"].endswith(".py"):
            self.packages.add(held["__name__"].partition(".")[0])

    def _follow_class(self, cls: type, whole: bool) -> None:
        """With `whole`, every method counts, since Python or a framework may call those that no code mentions."""
        if not is_own_class(cls):
            self.packages.add(package_of(cls))
        for base in filter(is_own_class, cls.__mro__):
            self._namespaces.append(_Namespace(f"{base.__name__}.", base, vars(base)))
            for key, value in list(vars(base).items()) if whole else ():
                is_method = type(value) is FunctionType and is_own_function(inspect.unwrap(value))
                if is_method or type(value) in (CACHED_FUNCTION, staticmethod, classmethod, property):
                    self._bind(f"{base.__name__}.", base, key, value)

    def _follow_function(self, function: FunctionType) -> None:
        code, is_own = function.__code__, is_own_function(function)
        if wrapped := vars(function).get("__wrapped__"):
            self._bind("", function, getattr(wrapped, "__name__", "wrapped"), wrapped)
        for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a cell that is not filled yet
                if is_own:
                    self._bind("", cell, key, cell.cell_contents)
                elif is_own_function(cell.cell_contents):
                    self._meet(cell.cell_contents)
        if not is_own:
            return self.packages.add(package_of(function))
        names, held = _names_in(code), function.__globals__
        self.mentioned |= names.mentioned
        for key in names.of_globals:
            if key in held:
                self._bind(_label(held), held, key, held[key])
        self.may_grow = self.may_grow or names.sets_any
        self.may_change = self.may_change or names.changes_any
        if function.__defaults__ or function.__kwdefaults__:
            defaults = zip(
                reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
            )
            for key, value in [*defaults, *(function.__kwdefaults__ or {}).items()]:
                self._bind(f"{function.__name__}.", function, key, value)
        if held_by_function := vars(function):
            self._namespaces.append(_Namespace(f"{function.__name__}.", function, held_by_function))
        for name, level, taken in names.imports:
            with suppress(ImportError):  # it will fail by itself
                self._follow_import(importlib.util.resolve_name("." * level + name, held.get("__package__")), taken)
        return None

    def _follow_import(self, name: str, taken: tuple[str, ...]) -> None:
        if (module := sys.modules.get(name)) is None:
            _not_yet_imported.add(name)
            return self.packages.add(name.partition(".")[0])
        self._meet(module)
        _not_yet_imported.update(f"{name}.{each}" for each in taken if each not in vars(module))
        return None


def _label(held: Mapping[str, Any]) -> str:
    name = str(held.get("__name__"))
    return "" if name == "__main__" else f"{name.rpartition('.')[2]}."


def _is_own_namespace_package(held: Mapping[str, Any]) -> bool:
    return not held.get("__file__") and "__path__" in held and any(map(is_own_module, list(held.values())))


@functools.cache
def _names_in(code: CodeType) -> _Names:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    of_globals = {step.argval for step in steps if step.opname.endswith(("_GLOBAL", "LOAD_NAME"))}
    mentioned = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str) and each.isidentifier())}
    imports = [
        (step.argval, level.argval, taken.argval or ())
        for level, taken, step in zip(steps, steps[1:], steps[2:], strict=False)
        if step.opname == "IMPORT_NAME"
    ]
    sets_any = any(step.opname in ("STORE_GLOBAL", "STORE_ATTR", "IMPORT_NAME") for step in steps)
    pairs = list(itertools.pairwise(steps))
    made = {then.argval for step, then in pairs if step.opname.startswith("BUILD_") and then.opname == "STORE_FAST"}
    changes_any = "inplace" in repr(code.co_consts) or any(
        then.opname in _CHANGING_STEPS
        or (str(then.argval) in CHANGING_NAMES and not (step.opname.startswith("LOAD_FAST") and step.argval in made))
        for step, then in pairs
    )
    for inner in (_names_in(each) for each in code.co_consts if isinstance(each, CodeType)):
        of_globals.update(inner.of_globals)
        mentioned |= inner.mentioned
        imports += inner.imports
        sets_any, changes_any = sets_any or inner.sets_any, changes_any or inner.changes_any
    mentioned.update(implied for name in list(mentioned) for implied in implied_names.get(name, ()))
    return _Names(sorted(of_globals), frozenset(mentioned), imports, sets_any, changes_any)
