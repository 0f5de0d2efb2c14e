"""The namespace in which a notebook's cells run, and what `get_ipython()` gives them: magics and shell escapes."""

from __future__ import annotations

import ast
import asyncio
import builtins
import inspect
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ...wire.notebooks import Cell, cell_file, code_cells
from ...wire.project_files import project_folder
from ..patching import find
from . import stand_ins, syntax

_INSTALLS = re.compile(
    r"(sudo +)?(\S*python\S* +-m +|uv +)?(pip3?|conda|mamba|apt|apt-get|poetry|uv)"
    r" +(-\S+ +)*(un)?(install|add|update)\b"
)
_COMMANDS = ("pip", "conda", "mamba", "uv", "ls", "cat", "mkdir", "cp", "mv", "rm")
_SHELLS = ("bash", "sh", "script", "system")
# These change only how Jupyter shows things, or reloads them.
_OF_NO_EFFECT = (
    "matplotlib",
    "load_ext",
    "reload_ext",
    "autoreload",
    "autoawait",
    "config",
    "xmode",
    "html",
    "markdown",
)


class Shell:
    def __init__(self, notebook: Path) -> None:
        self._notebook = notebook.absolute()
        os.chdir(self._notebook.parent)
        os.environ.setdefault("MPLBACKEND", "Agg")  # a window would hold the run up
        roots = dict.fromkeys([self._notebook.parent, project_folder() / "src", project_folder()])
        sys.path[:0] = [str(root) for root in roots if root.is_dir()]
        sys.argv = [notebook.name]
        main = sys.modules["__main__"] = ModuleType("__main__")
        self.user_ns = vars(main)
        self.user_ns["get_ipython"] = lambda: self
        vars(builtins)["display"] = stand_ins.display
        stand_ins.install()
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        self._loop = loop

    def parse(self, cell: Cell, notebook: Path | None = None) -> tuple[str, ast.Module]:
        notebook = notebook or self._notebook
        file = cell_file(str(notebook), cell)
        return file, syntax.parse(cell.text, file, cell_file(notebook.name, cell))

    def run(self, file: str, statements: list[ast.stmt], shows_last: bool = False) -> None:
        last = statements[-1] if shows_last and statements else None
        if isinstance(last, ast.Expr):
            self._evaluate(ast.Module(statements[:-1], []), file, "exec")
            if (value := self._evaluate(ast.Expression(last.value), file, "eval")) is not None:
                stand_ins.display(value)
        else:
            self._evaluate(ast.Module(statements, []), file, "exec")

    def _evaluate(self, tree: ast.Module | ast.Expression, file: str, mode: str) -> Any:
        code = compile(tree, file, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, self.user_ns)
        return self._loop.run_until_complete(value) if code.co_flags & inspect.CO_COROUTINE else value

    # These have IPython's names, since a cell may call them itself.

    def system(self, command: str) -> None:
        print(*self.getoutput(command), sep="\n")

    def getoutput(self, command: str) -> list[str]:
        return self._command(self._expanded(command))

    def run_line_magic(self, name: str, line: str) -> Any:
        words = (
            [word.strip("\"'") for word in shlex.split(self._expanded(line), posix=False)]
            if name in ("cd", "run", "dotenv")
            else []
        )
        if name in _COMMANDS:
            self.system(f"{name} {line}")
        elif name in ("env", "set_env"):
            return self._variable(self._expanded(line))
        elif name == "cd":
            os.chdir(Path(" ".join(words) or "~").expanduser())
        elif name == "pwd":
            return str(Path.cwd())
        elif name == "dotenv":
            find("dotenv:load_dotenv")(next((word for word in words if word[0] != "-"), ".env"), override="-o" in words)
        elif name == "run":
            self._run_file([word for word in words if word != "-i"])
        elif name not in _OF_NO_EFFECT:
            _say(f"%{name} is left out, since it needs Jupyter")
        return None

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file"):
            option, _, rest = self._expanded(line).partition(" ")
            appends = option in ("-a", "--append")
            with Path((rest if appends else self._expanded(line)).strip("\"'")).open(
                "a" if appends else "w", encoding="utf-8"
            ) as file:
                file.write(body if body.endswith("\n") else f"{body}\n")
        elif name in _SHELLS:
            program = {"script": line, "system": "sh"}.get(name, name)
            print(*self._command(body, program), sep="\n")
        elif name not in _OF_NO_EFFECT:
            _say(f"a %%{name} cell is left out, since it needs Jupyter")

    def _command(self, text: str, program: str = "") -> list[str]:
        """A notebook often pins old packages. Installing those would change the environment under the run."""
        lines = text.replace("\\\n", " ").split("\n")
        for line in filter(lambda line: _INSTALLS.match(line.strip()), lines):
            _say(f"`{line.strip()}` is left out, so that your environment stays as it is")
        if not (text := "\n".join(line for line in lines if not _INSTALLS.match(line.strip()))).strip():
            return []
        command = [*program.split(), "-c", text] if program else text
        done = subprocess.run(command, shell=not program, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        return done.stdout.decode(errors="replace").splitlines()

    def _expanded(self, text: str) -> str:
        def value_of(found: re.Match[str]) -> str:
            with suppress(Exception):  # then it is the shell's own
                return str(eval(found[1] or found[2], self.user_ns))
            return found[0]

        return re.sub(r"(?<![{$])\{([^{}]+)\}|(?<!\$)\$([A-Za-z_]\w*)", value_of, text)

    def _variable(self, line: str) -> Any:
        name, *value = re.split(r"\s*=\s*|\s+", line, maxsplit=1)
        if not value:
            return os.environ.get(name)
        os.environ[name] = value[0]
        return None

    def _run_file(self, words: list[str]) -> None:
        path = Path(words[0]).absolute()
        if path.suffix == ".ipynb":
            for cell in code_cells(path):
                file, tree = self.parse(cell, path)
                self.run(file, tree.body)
            return
        sys.argv = words
        made = runpy.run_path(str(path), dict(self.user_ns), "__main__")
        self.user_ns.update({name: value for name, value in made.items() if not name.startswith("__")})


def _say(sentence: str) -> None:
    print(f"crewtui: {sentence}.", file=sys.stderr)
