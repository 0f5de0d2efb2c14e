"""The project's files that a run has read, and where in them a task or an agent is written."""

from __future__ import annotations

import functools
import re
import traceback
from pathlib import Path
from typing import Any

from ...capture.boundary import unwatched
from ...capture.child import project_sources
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.project_files import is_project_file, project_path

_SNIPPET_LENGTHS = (200, 40, 16)  # a long text may be split over several string literals
_read: dict[str, None] = {}  # oldest first


def note_file(filename: object) -> None:
    if isinstance(filename, (str, Path)) and is_project_file(str(filename)):
        name = project_path(str(filename))
        _read.pop(name, None)
        _read[name] = None


def load_yaml(original: Original, stream: Any, *args: Any, **kwargs: Any) -> Any:
    note_file(getattr(stream, "name", None))
    return original(stream, *args, **kwargs)


class Sources:
    def __init__(self) -> None:
        # The newest first, since each crew of a Flow reads its own tasks.yaml just before it runs.
        self.files = list(dict.fromkeys([*reversed(_read), *project_sources()]))
        read = _lasting_text_of if overrides.recording else _text_of
        self._texts = {name: text for name in self.files if (text := read(name))}
        callers = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None)]
        self._kickoff = next(([project_path(file), line] for file, line in callers if is_project_file(file)), None)

    def place_of(self, key: str, value: str, name: str | None = None) -> list[Any] | None:
        """[file, line] of the entry whose `key` has this value. Failing that, where the crew is kicked off."""
        first_line = value.strip().partition("\n")[0]
        for snippet in dict.fromkeys(first_line[:length] for length in _SNIPPET_LENGTHS if first_line):
            for file, text in self._texts.items():
                if (at := _find_value(text, key, snippet)) >= 0:
                    heading = max(f"\n{text}".rfind(form, 0, at) for form in (f"\n{name}:", f"- name: {name}\n"))
                    return [file, text.count("\n", 0, heading if name and heading >= 0 else at) + 1]
        return self._kickoff


def _find_value(text: str, key: str, snippet: str) -> int:
    """The offset of a `key` whose value starts with `snippet`, in YAML, JSON or Python. It is -1 if there is none."""
    lead = re.compile(rf"""\b{key}["']?\s*[:=](?:[\s>|("'\\-]|dedent\(|f["'])*$""")
    at = text.find(snippet)
    while at >= 0:
        if found := lead.search(text, max(at - 100, 0), at):
            return found.start()
        at = text.find(snippet, at + 1)
    return -1


def _text_of(name: str) -> str:
    """A tool that runs a crew doesn't depend on the files that are read here."""
    try:
        with unwatched():
            return Path(name).read_text("utf-8", errors="replace")
    except OSError:
        return ""


_lasting_text_of = functools.cache(_text_of)  # a service must not read its source again for each request
