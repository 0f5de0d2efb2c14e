"""A text is written back into a file as people write them. Each format's own reader is the judge of the result."""

import codecs
import inspect
import json
import os
import random
import re
import textwrap

import pytest
import yaml

from crewtui.definition.json_file import JsonFile
from crewtui.definition.literals.literal import LiteralError
from crewtui.definition.literals.source_file import SourceFile, replace_content

SEEDS = int(os.environ.get("CREWTUI_STRESS_SEEDS", "4"))
PLAIN = ["Find", "the", "best", "quote", "for", "{topic}", "in", "2026,", "and", "say", "why.", "café", "日本", "n"]
AWKWARD = [
    "it's",
    '"so"',
    "a: b",
    "#1",
    " # x",
    "- y",
    "C:\\new",
    "🙂",
    "\n",
    "\n\n",
    "\n  z",
    "  ",
    "\t",
    "'''",
    '"""',
]
AWKWARD += ["no", "*a", "&b", "|", "// c", "/*", "\x1b", "\\", "\u2028", "---", "{}", "%", "\xa0", "\x85"]
KEYS = ("role", "goal", "backstory")


def prose(chance, words):
    return " ".join(["Do", *chance.choices(PLAIN, k=words)])


def edited(chance, text):
    """A word changed, added or cut, or else a whole new text. The spaces around it stay."""
    core = text.strip()
    words = core.split(" ") if chance.random() < 0.7 else prose(chance, chance.randrange(40)).split(" ")
    words = words if chance.random() < 0.95 else []
    for _ in range(chance.randrange(1, 4)):
        at = chance.randrange(len(words) + 1)
        words[at : at + chance.randrange(2)] = chance.choices(chance.choice([PLAIN, AWKWARD]), k=chance.randrange(3))
    return text.replace(core, " ".join(words).strip() or "42", 1)


def yaml_text(chance, key, indent):
    text = prose(chance, chance.choice([1, 6, 30]))
    lines = f"\n{indent}".join(textwrap.wrap(text, 40))
    anchor, comment = (
        chance.choice(["", "", f"&{key}{chance.randrange(10**9)} ", "!!str "]),
        chance.choice(["", "  # why"]),
    )
    header = chance.choice([">", ">-", "|", "|-", ">+", f"|{len(indent) // 2}"])
    return chance.choice(
        [
            f" {anchor}{text}{comment}",
            f"\n{indent}{text}",
            f" {anchor}'{lines}'{comment}",
            f' {anchor}"{lines}"{comment}',
            f" {json.dumps(text + chr(10) + text)}",
            f" {anchor}{header}{comment}\n{indent}{lines}",
            f" {header}\n{indent}{lines}\n\n{indent}  - one\n{indent}{lines}  \n",
            f" *common{comment}",
        ]
    )


def yaml_file(chance):
    step = " " * chance.choice([2, 4])
    lines = ["# Die Größe 🙂", "common: &common >", "  Shared by all.", ""]
    for name in ("first", "second"):
        lines += [f"{name}:", *(f"{step}{key}:{yaml_text(chance, key, step * 2)}" for key in KEYS), f"{step}# more"]
    lines += ["third: {role: Do it, goal: 'Do so', backstory: \"Do\"}", "fourth:", "- role: Do that", "  goal: Do"]
    return "\n".join(lines) + chance.choice(["", "\n"])


def python_text(chance):
    text = prose(chance, chance.choice([1, 6, 30]))
    lines = "\n        ".join(textwrap.wrap(text, 40))
    joined = chance.choice(["", "  # why"]).join(f'\n        "{line} "' for line in textwrap.wrap(text, 40))
    return chance.choice(
        [
            *(repr(text), ascii(text), f'r"{text}"', f'"""{lines}"""', f"'''\n        {lines}\n    '''.strip()"),
            *(f"({joined}\n    )", f'dedent("""\\\n        {lines}\n    """)', f'cleandoc("""{lines}""")'),
            f"\"{text} \" \\\n        '{text}'",
        ]
    )


def python_file(chance):
    lines = ["# Die Größe 🙂"]
    for name in ("first", "second"):
        lines += [f"{name} = dict(", *(f"    {key}={python_text(chance)},  # {key}" for key in KEYS), ")"]
    return "\n".join([*lines, "third = {'é🙂': 1, 'role': 'Do it'}", ""])


def jsonc_file(chance):
    def entry():
        texts = (json.dumps(prose(chance, 9), ensure_ascii=chance.random() < 0.5) for _ in KEYS)
        return "".join(f'\n\t\t"{key}": /* "x": */ {text}, // {key}' for key, text in zip(KEYS, texts, strict=True))

    return f'// Die Größe 🙂 {{\n{{\n\t"first": {{{entry()}\n\t}},\n\t"second": {{{entry()}\n\t}},\n}}\n'


def python_values(path):
    names = {}
    exec(
        compile(path.read_bytes(), path.name, "exec"), {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}, names
    )
    return names


FORMATS = {
    "yaml": (yaml_file, lambda path: yaml.safe_load(path.read_bytes())),
    "py": (python_file, python_values),
    "jsonc": (jsonc_file, lambda path: JsonFile(path).data),
}


def texts_in(value):
    """Those of the three keys, in the file's order."""
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    items = value.items() if isinstance(value, dict) else ()
    return [text for key, item in items for text in ([item] if key in KEYS else texts_in(item))]


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_value_reads_back_and_nothing_else_changes(tmp_path, suffix):
    make, read = FORMATS[suffix]
    path = tmp_path / f"crew.{suffix}"
    for seed in range(SEEDS * 40):
        chance = random.Random(seed)
        newline = chance.choice(["\n", "\r\n"])
        encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", *(["utf-16"] if suffix != "py" else [])])
        before = make(chance).replace("\n", newline)
        path.write_bytes(before.encode(encoding))
        file, wanted = SourceFile(path), texts_in(read(path))
        literals = sorted((each for each in file.literals if each.key in KEYS), key=lambda each: each.start)
        assert [each.value for each in literals] == wanted, seed
        at = chance.randrange(len(literals))
        literal, wanted[at] = literals[at], edited(chance, wanted[at])
        if suffix == "py" and "cleandoc" in before[: literal.start][-9:]:
            wanted[at] = inspect.cleandoc(wanted[at])  # which can't give a tab, or an indent on all lines but one
        if suffix == "py" and "dedent" in before[: literal.start][-7:]:
            wanted[at] = textwrap.dedent(wanted[at])

        replace_content(path, file.content, file.with_value(literal, wanted[at]))

        after = path.read_bytes().decode(encoding)
        assert texts_in(read(path)) == wanted, seed
        assert path.read_bytes() == after.encode(encoding), seed
        assert after.startswith(before[: literal.start]) and after.endswith(before[literal.end :]), seed
        assert set(re.findall(r"\r?\n", after)) == {newline}, seed
        assert after.count("# why") == before.count("# why"), seed


def rewritten(tmp_path, name, content, old, new):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    file = SourceFile(path)
    literal = next(each for each in file.literals if old in (each.value or "") and each.key in KEYS)
    after = file.with_value(literal, literal.value.replace(old, new))
    return after if isinstance(content, bytes) else after.decode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "a:\n  goal: >\n    Find the\n    best quote,   and\n\n    say why.\n"),
        ("a.yaml", "a:\n  goal: 'Find the\n    best quote, it''s due.'\n"),
        ("a.py", 'A(goal="Find the "  # first\n  \'best quote\\n\'\n  "and say why.")\n'),
        ("a.py", 'A(goal=dedent(f"""\\\n  Find the {{x}} for {a["b"]!r:>{w}},\n  best quote.\n  """))\n'),
        ("a.py", "# coding: latin-1\nA(goal='café, best')\n".encode("latin-1")),
        ("a.jsonc", codecs.BOM_UTF8 + b'{"goal": "a\\/b caf\\u00E9 best"}'),
    ],
)
def test_changing_a_word_changes_only_that_word(tmp_path, name, content):
    old, new = (b"best", b"cheapest") if isinstance(content, bytes) else ("best", "cheapest")
    assert rewritten(tmp_path, name, content, "best", "cheapest") == content.replace(old, new)


def test_a_new_text_keeps_the_style_and_the_width(tmp_path):
    new = " ".join(["word"] * 30) + "\nEnd."
    lines = rewritten(tmp_path, "a.yaml", "a:\n  goal: >  # why\n    Old\n  b: 1\n", "Old", new).splitlines()
    assert lines == ["a:", "  goal: >  # why", *["   " + " word" * 15] * 2, "", "    End.", "  b: 1"]


@pytest.mark.parametrize(
    ("name", "content", "new", "cause"),
    [
        ("a.yaml", "a:\n  goal: &g Old\nb:\n  goal: *g\n", "New", "an anchor shares it between a.goal and b.goal"),
        ("a.yaml", "a: &a\n  goal: Old\nb:\n  <<: *a\n", "New", "an anchor shares it"),
        ("a.py", 'A(goal=f"Old {x}")', "{open('f')}", "would be read as code"),
        ("a.py", 'A(goal=f"Old {x}")', "a } b", "would be read as code"),
    ],
)
def test_what_would_change_more_is_refused(tmp_path, name, content, new, cause):
    with pytest.raises(LiteralError, match=cause):
        rewritten(tmp_path, name, content, "Old", new)
