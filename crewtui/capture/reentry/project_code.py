"""Loading the code that a recording names. It may be someone else's, so only the project's own code is ever found."""

from __future__ import annotations

import ast
import gc
import importlib
import inspect
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...wire.errors import Refusal
from ...wire.project_files import is_project_file, project_folder

_STARTS_A_SERVER = re.compile(rb"\.launch\(|uvicorn\.run\(|\b(app|application|server|create_app\(\))\.run\(")


def inside_project(file: str, suffix: str = ".py") -> Path:
    path, folder = project_folder() / file, project_folder().resolve()
    real = path.resolve()
    is_inside = real.is_relative_to(folder) and is_project_file(str(project_folder() / real.relative_to(folder)))
    is_hidden = any(part.startswith(".") for part in Path(file).parts)  # recordings are copied into .crewtui
    if not is_inside or is_hidden or path.suffix != suffix:
        raise Refusal(f"the run names {file}, which is not code of this project.")
    if not path.is_file():
        raise Refusal(f"the run began in {file}, which is no longer there.")
    return path


def module(file: str, name: str) -> ModuleType:
    """Import the file under the name that the service gave it, so that its own imports work as they did."""
    path = inside_project(file)
    if _is_file(getattr(sys.modules.get(name), "__file__", None), path):
        return sys.modules[name]
    root, dotted = _import_root(path, name)
    roots = [root, *([path.parent] if name.startswith("__") else []), project_folder() / "src", project_folder()]
    sys.path[:0] = [str(each) for each in dict.fromkeys(roots) if each.is_dir() and str(each) not in sys.path]
    if name in ("__main__", "__mp_main__"):
        return _run_as_main(path, name, dotted.rpartition(".")[0])
    loaded = importlib.import_module(dotted)
    if not _is_file(getattr(loaded, "__file__", None), path):
        raise Refusal(f"{file} can't be imported, since another module is also called {dotted}.")
    return loaded


def function(file: str, module_name: str, name: str) -> FunctionType:
    """The function itself, without its decorators. They had done their work before its arguments were recorded."""
    loaded, path = module(file, module_name), inside_project(file)
    found = _functions(path, name)
    if not found and ".<locals>." in name:  # as in an app factory that the server called
        call_factory(loaded, name.partition(".")[0])
        found = _functions(path, name)
    if not found:
        raise Refusal(f"the run began in {name}, which {file} no longer defines.")
    return max(found, key=lambda each: each.__code__.co_firstlineno)


def call_factory(loaded: ModuleType, name: str) -> None:
    factory = inspect.unwrap(getattr(loaded, name, call_factory))
    if type(factory) is FunctionType and factory.__globals__ is vars(loaded):
        try:
            inspect.signature(factory).bind()
        except TypeError:
            return
        vars(loaded)[f"_made_by_{name}"] = factory()  # so that it is not collected


def own_class(file: str, module_name: str, name: str) -> type:
    loaded = module(file, module_name)
    found: Any = loaded
    for part in name.split("."):
        found = getattr(found, part, None)
    if not (isinstance(found, type) and found.__module__ == loaded.__name__):
        raise Refusal(f"the run needs the class {name}, which {file} no longer defines.")
    return found


def _functions(path: Path, name: str) -> list[FunctionType]:
    """A framework's decorator may keep a function to itself, so it is looked for among all that exist."""
    last = name.rpartition(".")[2]
    named = (each for each in gc.get_objects() if type(each) is FunctionType and each.__code__.co_name == last)
    found = [each for each in named if _is_file(each.__code__.co_filename, path)]
    return [each for each in found if each.__qualname__ == name] or found


def _import_root(path: Path, name: str) -> tuple[Path, str]:
    parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    depth = name.count(".") + 1
    if list(parts[-depth:]) != name.split(".") or not Path(*parts[:-depth]).is_relative_to(project_folder().parent):
        depth = 1  # it was run as a script
        while Path(*parts[:-depth], "__init__.py").is_file() and Path(*parts[:-depth]) != project_folder():
            depth += 1
    return Path(*parts[:-depth]), ".".join(parts[-depth:])


def _run_as_main(path: Path, name: str, package: str) -> ModuleType:
    """Its main block would wait for jobs, so it is left out. One that starts a server, which is off, may set it up."""
    tree = ast.parse(source := path.read_bytes(), path)
    if not _STARTS_A_SERVER.search(source):
        tree.body = [each for each in tree.body if not _is_main_block(each)]
    main = sys.modules[name] = ModuleType(name)
    main.__file__, main.__package__ = str(path), package or None
    # From the line that starts the server on, it may well fail here, say for want of $PORT.
    serving = (index for index, each in enumerate(tree.body) if _is_main_block(each) or _starts_a_server(each))
    split = next(serving, len(tree.body))
    futures = [each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    exec(compile(ast.Module(tree.body[:split], []), path, "exec", dont_inherit=True), vars(main))
    with suppress(Exception, SystemExit):
        exec(compile(ast.Module(futures + tree.body[split:], []), path, "exec", dont_inherit=True), vars(main))
    return main


def _starts_a_server(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
    return not is_definition and bool(_STARTS_A_SERVER.search(ast.unparse(statement).encode()))


def _is_main_block(statement: ast.stmt) -> bool:
    """An endless loop at the top level is one in all but name."""
    if isinstance(statement, ast.If):
        return "__main__" in ast.unparse(statement.test)
    return isinstance(statement, ast.While)


def _is_file(filename: str | None, path: Path) -> bool:
    return bool(filename) and (project_folder() / str(filename)).resolve() == path.resolve()
