"""An upgrade of Textual must not silently take away a private name that the screen relies on."""

import ast
from pathlib import Path

from textual.app import App
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView

from crewtui.tui import textual_internals

HOME = Path(textual_internals.__file__)


def private_names(path):
    """Of attributes and methods. A class with no base can't be Textual's, so what it calls its own is left out."""
    names = set()
    for top in ast.parse(path.read_text("utf-8")).body:
        is_plain = isinstance(top, ast.ClassDef) and not top.bases
        for node in ast.walk(top):
            if isinstance(node, ast.Attribute) and not (is_plain and ast.unparse(node.value) == "self"):
                names.add(node.attr)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node is not top and not is_plain:
                names.add(node.name)
    return {name for name in names if name.startswith("_") and not name.endswith("__")}


def textuals_own():
    return {name for made in (App(), ModalScreen(), ScrollView()) for name in dir(made)}


async def test_textual_still_has_every_private_name_that_is_used():
    used = private_names(HOME)
    assert "_fatal_error" in used and used <= textuals_own()


async def test_no_other_file_uses_or_shadows_one():
    known = textuals_own()
    found = {path.name: private_names(path) & known for path in HOME.parent.rglob("*.py") if path != HOME}
    assert {name: names for name, names in found.items() if names} == {}
