"""Telling that a program is a web app, and how it is served on this machine alone. Nothing is imported for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..runs.plan import Target
from .program_files import entry_file, imported_modules, program_files, text_of

HOST = "127.0.0.1"
_MADE = re.compile(
    r"^(?P<indent>[ \t]*)(?P<name>\w+)(?: *: *[\w.]+)? *= *(?:\w+\.)?(?P<sort>FastAPI|Starlette|Flask)\(", re.MULTILINE
)
_STARTS_A_SERVER = re.compile(r"uvicorn\.run\(|\b(app|application|server|create_app\(\))\.run\(|\.launch\(|\bserve\(")
_NAMED_APP = re.compile(r"""uvicorn\.run\(\s*(?:app *= *)?["']([\w.]+):\w+["']""")
_RUNS_BY_ITSELF = re.compile(r"^[^\s#].*\.a?kickoff\w*\(|TestClient\(|\.test_client\(", re.MULTILINE)
_MAIN_BLOCK = re.compile(r"^if __name__ *== *.__main__.:(.*)", re.MULTILINE | re.DOTALL)
# Gradio has no command of its own that beats `launch(server_name="0.0.0.0", share=True)`.
_GRADIO = """\
import gradio, os, runpy, sys
launch, (script, host, port) = gradio.Blocks.launch, sys.argv[1:]
here = dict(server_name=host, server_port=int(port), share=False)
gradio.Blocks.launch = lambda *args, **options: launch(*args, **{**options, **here})
sys.argv, sys.path[0] = [script], os.path.dirname(os.path.abspath(script))
runpy.run_path(script, run_name="__main__")
"""


@dataclass(frozen=True)
class WebApp:
    framework: str
    file: str  # relative to the target's folder, in which the commands run
    usual: tuple[str, ...]  # the command that people type
    port: int  # its framework's usual one

    def command(self, python: str, port: int) -> list[str]:
        """Serves it at http://HOST:port."""
        if self.framework == "Gradio":
            return [python, "-c", _GRADIO, self.file, HOST, str(port)]
        if self.framework == "Django":
            return [python, *self.usual[1:], f"{HOST}:{port}"]
        if self.framework == "Streamlit":
            options = [f"--server.address={HOST}", f"--server.port={port}", "--server.headless=true"]
            return [python, "-m", *self.usual, *options]
        return [python, "-m", *self.usual, "--host", HOST, "--port", str(port)]

    @property
    def advice(self) -> str:
        return (
            f"{self.file} is a {self.framework} app, so it runs a crew only when a request comes.\n"
            f"Record its requests with `crewtui record -- {' '.join(self.usual)}`, and then `crewtui replay` one. "
            "`crewtui open` shows them as they come."
        )


def web_app(target: Target) -> WebApp | None:
    """None for a program that runs a crew by itself, even if it can also be served."""
    entry = entry_file(target) if target.kind in ("script", "function") and not target.argv else None
    if entry is None or not entry.is_relative_to(target.folder):
        return None
    text = text_of(entry)
    file, imports = entry.relative_to(target.folder).as_posix(), set(imported_modules(text))
    if "django.core.management" in imports and entry.name == "manage.py":
        return WebApp("Django", file, ("python", file, "runserver"), 8000)
    if target.kind == "script" and "streamlit" in imports:
        return WebApp("Streamlit", file, ("streamlit", "run", file), 8501)
    if _RUNS_BY_ITSELF.search(text):  # a page doesn't, since its top level runs only for a visitor
        return None
    if target.kind == "script" and "chainlit" in imports and not _MAIN_BLOCK.search(text):
        return WebApp("Chainlit", file, ("chainlit", "run", file), 8000)
    if not (start := _how_it_starts(target, text)):
        return _served_app(target, entry)
    if not _STARTS_A_SERVER.search(start):
        return None
    files = program_files(target)
    if ".launch(" in start and any("gradio" in imported_modules(each) for each in files.values()):
        return WebApp("Gradio", file, ("python", file), 7860)
    named = _NAMED_APP.search(start)
    elsewhere = named and entry_file(Target("function", f"{named[1]}:app", target.folder, target.engine))
    return next(filter(None, (_served_app(target, each) for each in [*filter(None, [elsewhere]), *files])), None)


def _how_it_starts(target: Target, text: str) -> str:
    """The text that runs when the program is started, with that of the functions that it names."""
    if target.kind == "function":
        start = _body_of(target.path.partition(":")[2], text) or "pass"
    elif block := _MAIN_BLOCK.search(text):
        start = block[1]
    else:
        start = "\n".join(line for line in text.split("\n") if line[:1].strip() and _STARTS_A_SERVER.search(line))
    return start + "".join(_body_of(name, text) for name in set(re.findall(r"(\w+)\(\)", start)))


def _body_of(function: str, text: str) -> str:
    found = re.search(rf"^(?:async )?def {re.escape(function)}\(.*(?:\n(?:[ \t)].*)?)*", text, re.MULTILINE)
    return found[0] if found else ""


def _served_app(target: Target, path: Path) -> WebApp | None:
    if not (made := _MADE.search(text := text_of(path))):
        return None
    file, name, is_factory = path.relative_to(target.folder), made["name"], False
    if made["indent"]:
        if not (factories := re.findall(r"^def (\w+)\(", text[: made.start()], re.MULTILINE)):
            return None
        held = re.search(rf"^(\w+)(?: *: *\w+)? *= *{factories[-1]}\(", text, re.MULTILINE)
        name, is_factory = (held[1], False) if held else (factories[-1], True)
    if made["sort"] == "Flask":
        return WebApp("Flask", file.as_posix(), ("flask", "--app", f"{file.as_posix()}:{name}", "run"), 5000)
    parts = file.with_suffix("").parts
    beside = {module.partition(".")[0] for module in imported_modules(text)} - {""}
    imports_its_neighbours = any(path.with_name(f"{module}.py").is_file() for module in beside)
    skipped = len(parts) - 1 if imports_its_neighbours else int(parts[0] == "src" and "src" not in beside)
    options = [*(["--app-dir", "/".join(parts[:skipped])] if skipped else []), *(["--factory"] if is_factory else [])]
    return WebApp(made["sort"], file.as_posix(), ("uvicorn", f"{'.'.join(parts[skipped:])}:{name}", *options), 8000)
