"""What notebooks count on Jupyter, IPython or Colab for, in a process that has none of them."""

from __future__ import annotations

import getpass
import importlib.machinery
import importlib.util
import os
import re
import sys
from types import ModuleType
from typing import Any

from ...wire.errors import Refusal
from ...wire.secrets.names import sort_of
from ..patching import when_imported

_FILLER = ("PLEASE", "ENTER", "PASTE", "TYPE", "PROVIDE", "YOUR", "THE", "HERE", "HIDDEN")
_SHOWN = ("Markdown", "HTML", "JSON", "Latex", "Code", "Pretty", "Image", "SVG", "Audio", "Video", "IFrame", "FileLink")


class _Shown:
    def __init__(self, data: Any = None, *_args: Any, **_kwargs: Any) -> None:
        self.data = data


def display(*things: Any, **_options: Any) -> None:
    for thing in things:
        is_wrapped = isinstance(thing, _Shown) or type(thing).__module__.startswith("IPython.")
        print(getattr(thing, "data", None) or "" if is_wrapped else thing)


def _nothing(*_args: Any, **_kwargs: Any) -> None:
    return None


def _secret_for(prompt: str = "Password: ", _stream: Any = None) -> str:
    """Takes the place of `getpass`. An answer would be shown and recorded, so it comes from the variable it names."""
    words = [word for word in re.findall(r"[A-Z0-9]+", prompt.upper()) if word not in _FILLER]
    named = (name for name in os.environ if sort_of(name) and set(name.upper().split("_")) <= set(words))
    if name := max(named, key=len, default=None):
        return os.environ[name]
    suggested = "_".join(words) if sort_of("_".join(words)) else "a variable that the question names"
    raise Refusal(f"the notebook asks for a secret: {prompt.strip()!r}. Set {suggested} in the environment or in .env.")


def install() -> None:
    getpass.getpass = _secret_for  # type: ignore[assignment]
    if importlib.util.find_spec("IPython"):
        when_imported("IPython.display", lambda module: setattr(module, "display", display))
    else:
        members = {name: type(name, (_Shown,), {}) for name in _SHOWN}
        members_too = {
            "display": display,
            "display_markdown": display,
            "display_html": display,
            "clear_output": _nothing,
        }
        _add("IPython", get_ipython=_nothing, version_info=(0, 0, 0, ""))
        _add("IPython.core")
        for name in ("IPython.display", "IPython.core.display"):
            _add(name, **members, **members_too)
    sys.meta_path.append(_Colab())


class _Colab:
    """Colab's secrets are read from variables. It is the last finder, so it is asked only for what is not installed."""

    def find_spec(self, name: str, *_args: Any) -> importlib.machinery.ModuleSpec | None:
        # Libraries try the same import to find out whether they are in Colab.
        frame: Any = sys._getframe(1)
        while (
            frame.f_code.co_filename.startswith("<frozen") or frame.f_globals.get("__package__") == "_crewtui.capture"
        ):
            frame = frame.f_back
        if name in ("google", "google.colab") and ".ipynb:" in frame.f_code.co_filename:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, _spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "google.colab":
            _add("google.colab.userdata", get=os.environ.__getitem__, SecretNotFoundError=KeyError)


def _add(name: str, **members: Any) -> None:
    module = sys.modules[name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(name, None, is_package=True)
    )
    vars(module).update(members)
    package, _, last = name.rpartition(".")
    if package:
        setattr(sys.modules[package], last, module)
