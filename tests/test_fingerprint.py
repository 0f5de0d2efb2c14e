"""The hash of a tool's code, today's and format 1's."""

import importlib
import itertools
import sys

import pytest

from crewtui.capture.fingerprint import fingerprint
from crewtui.capture.fingerprint_format_1 import old_fingerprint

CLOSURES = """
import functools

def scaled(factor):
    def tool(value):
        return value * factor
    return tool

class Scale:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, value):
        return value * self.factor

TOOLS = [scaled(2), functools.partial(scaled(1), 2), Scale(2).apply]
"""


@pytest.fixture
def load(project, monkeypatch):
    """Imports tools.py from a new folder each time, since a process reads each source file once."""
    numbers = itertools.count()

    def load(files):
        folder = f"copy{next(numbers)}"
        for name, text in files.items():
            project.write(f"{folder}/{name}", text)
        monkeypatch.syspath_prepend(project.folder / folder)
        forget()
        return importlib.import_module("tools")

    def forget():
        for name in FILES:
            sys.modules.pop(name.removesuffix(".py"), None)

    yield load
    forget()


FILES = {
    "tools.py": """
import functools
import oracle
import rates
from text import shout

PROMPT = "Be brief."
LIMIT = 3
TABLE = {"a": 1}
TABLE["b"] = 2

class Formatter:
    def apply(self, value):
        return f"<{value}>"

def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper

HANDLERS = {}

def register(function):
    HANDLERS[function.__name__] = function

@register
def vat():
    return 19

def set_up(region):
    global REGION
    REGION = region + "-1"

set_up("north")

@functools.singledispatch
def convert(value):
    return value

@convert.register
def _(value: int):
    return value * 7

def ask(module):
    return module.answer()

@logged
def other_tool():
    return "other"

@logged
def tool(term):
    term += HANDLERS["vat"]() + REGION + convert(1) + ask(oracle)
    from late import suffix
    # a comment
    return Formatter().apply(shout(term[:LIMIT]) * TABLE["b"] * rates.factor()) + suffix

def unrelated():
    return PROMPT
""",
    "text.py": "def shout(text):\n    return text.upper()\n\ndef whisper(text):\n    return text.lower()\n",
    "rates.py": "BASE = 10\nOTHER = 5\n\ndef factor():\n    return BASE\n",
    "oracle.py": "def answer():\n    return 42\n",
    "late.py": "suffix = '!'\n",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("tools.py", "term[:LIMIT]", "term[LIMIT:]", True),
        ("tools.py", "LIMIT = 3", "LIMIT = 4", True),
        ("tools.py", '"b"] = 2', '"b"] = 5', True),
        ("tools.py", "<{value}>", "[{value}]", True),
        ("tools.py", "return function(*args)", "return str(function(*args))", True),
        ("text.py", "upper", "title", True),
        ("rates.py", "BASE = 10", "BASE = 11", True),
        ("late.py", "!", "?", True),
        ("tools.py", "return 19", "return 7", True),
        ("tools.py", '"-1"', '"-2"', True),
        ("tools.py", "north", "south", True),
        ("tools.py", "value * 7", "value * 8", True),
        ("oracle.py", "42", "43", True),
        ("tools.py", '"other"', '"another"', False),
        ("tools.py", "Be brief.", "Be long.", False),
        ("tools.py", "# a comment", "\n\n    # another", False),
        ("tools.py", "return PROMPT", "return None", False),
        ("text.py", "lower", "casefold", False),
        ("rates.py", "OTHER = 5", "OTHER = 6", False),
    ],
)
def test_a_fingerprint_follows_what_the_function_uses(load, file, old, new, changes):
    assert old in FILES[file]
    before = fingerprint(load(FILES).tool)
    assert (fingerprint(load(FILES | {file: FILES[file].replace(old, new)}).tool) != before) == changes


SCRIPT = """
import json
PREFIX, RESULTS = "a", []

class Tool:
    def run(self, query):
        result = json.loads(query)
        RESULTS.append(result.text)
        return PREFIX + query

def main(crew):
    RESULTS.append(crew.kickoff("Be brief."))

text = query = "Be brief."
result = "Be brief."
json.dumps(result)
"""


@pytest.mark.parametrize(("old", "changes"), [("Be brief.", False), ('"a"', True)])
def test_the_prompts_of_a_script_are_no_part_of_its_tools(load, old, changes):
    before = fingerprint(load({"tools.py": SCRIPT}).Tool)
    assert (fingerprint(load({"tools.py": SCRIPT.replace(old, old.upper())}).Tool) != before) == changes


def test_format_1_hashed_values_too_and_its_hashes_never_change(load):
    module = load({"tools.py": CLOSURES})
    assert fingerprint(module.scaled(2)) == fingerprint(module.scaled(3))
    assert [old_fingerprint(tool) for tool in module.TOOLS] == [
        "b4549263c940164d",
        "714630c595eaa829",
        "36f9286e5deeab92",
    ]
    assert old_fingerprint(load(FILES).tool, {"limit": 3}) == "57441fe10bb422de"
