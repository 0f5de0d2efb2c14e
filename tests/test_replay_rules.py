"""The pure parts of replay: the decision table, request hashes and code fingerprints."""

import subprocess
import sys

import pytest

from crewtui.replay.rules import Facts, decide
from crewtui.runs.hashing import request_digest

RECORDED = {"recorded": True}


@pytest.mark.parametrize(
    ("facts", "pure", "reads", "writes"),
    [
        ({}, "live", "live", "live"),
        (RECORDED, "serve", "serve", "serve"),
        (RECORDED | {"code_changed": True}, "live", "live", "ask"),
        (RECORDED | {"unrecordable": True}, "live", "live", "ask"),
        (RECORDED | {"failed_under_other_env": True}, "live", "live", "ask"),
        (RECORDED | {"written_before": "save"}, "serve", "live", "ask"),
        (RECORDED | {"used_differently": True}, "serve", "serve", "ask"),
        (RECORDED | {"in_sample": True}, "serve", "serve", "serve"),
        (RECORDED | {"unfinished": True}, "serve", "serve", "ask"),
        ({"repeats": "an earlier call"}, "live", "live", "ask"),
        ({"unfinished": True}, "live", "live", "ask"),
        ({"in_sample": True}, "live", "live", "ask"),
        ({"cached": True, "repeats": "an earlier call"}, "live", "live", "live"),
    ],
)
def test_tools(facts, pure, reads, writes):
    decided = [decide(Facts("tool", effect=effect, **facts)).action for effect in ("pure", "reads", "writes")]
    assert decided == [pure, reads, writes]


@pytest.mark.parametrize(
    ("kind", "facts", "action"),
    [
        ("model", RECORDED, "serve"),
        ("model", {"unfinished": True}, "live"),
        ("human", RECORDED, "serve"),
        ("callback", RECORDED, "serve"),
        ("callback", RECORDED | {"code_changed": True}, "live"),
        ("callback", {"unfinished": True}, "live"),
    ],
)
def test_other_effects_never_ask(kind, facts, action):
    assert decide(Facts(kind, **facts)).action == action


def digest(call_id="a", text="hi", volatile=(), **params):
    calls = [{"id": call_id, "function": {"name": "t", "arguments": "{}"}}]
    messages = [{"role": "assistant", "tool_calls": calls}, {"role": "tool", "tool_call_id": call_id, "content": text}]
    return request_digest("model", {"model": "m", "messages": messages, "tools": [], "params": params}, volatile)


def test_the_hash_covers_what_shapes_the_result_and_no_more():
    assert digest("a") == digest("b")
    assert digest(text="<T at 0x7f3a2c001230>") == digest(text="<T at 0x7f99aa004560>")
    assert digest(text="on May 1", volatile=["May 1"]) == digest(text="on May 2", volatile=["May 2"])
    assert len({digest(), digest(text="ho"), digest(temperature=1), digest(api_base="http://127.0.0.1:1")}) == 4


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
def test_a_fingerprint_follows_what_the_function_uses(project, file, old, new, changes):
    def taken():
        script = "import tools; from crewtui.capture.fingerprint import fingerprint; print(fingerprint(tools.tool))"
        return subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, check=True).stdout

    for name, text in FILES.items():
        project.write(name, text)
    before = taken()
    project.replace(file, old, new)
    assert (taken() != before) == changes
