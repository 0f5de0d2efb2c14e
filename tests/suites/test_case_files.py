"""Reading files of cases, with no process."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewtui.debugger.suites.cases import read_cases
from crewtui.debugger.suites.programs import Programs
from crewtui.debugger.suites.tables import as_text_cell
from crewtui.runs.errors import DebuggerError

from ..support.crews import write_crew
from ..support.project import task

CLEAN = [
    ("café", {"city": "São Paulo, BR", "days": "3"}, ['"Paulo" in result', "judge: It is polite."]),
    ("no", {"city": "NO", "days": "012"}, []),
]
TABLE = 'name,city,days,expect\ncafé,"São Paulo, BR",3,"""Paulo"" in result\njudge: It is polite."\nno,NO,012,\n'
FORMS = {
    "clean.csv": TABLE.encode(),
    "excel.csv": TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": TABLE.encode("cp1252"),
    "old_mac.csv": TABLE.replace("\n", "\r").encode(),
    "german.csv": ("sep=;\n" + TABLE.replace(",", ";").replace("Paulo;", "Paulo,")).encode(),
    "unicode_text.tsv": TABLE.replace(",", "\t").replace("Paulo\t", "Paulo,").encode("utf-16"),
    "titled.csv": ("Our cases,,,\n,,,\n" + TABLE + ",,,\n\n").encode(),
    "summed.csv": (TABLE.replace("expect\n", "expect\n,,(days),\n") + "Total,,15,\n").encode(),
    "curled.csv": TABLE.replace('""Paulo""', "“Paulo”").encode(),
    "typed.csv": (
        'Name, city, days, Expect, expect 2,\ncafé, "São Paulo, BR" , 3, "Paulo" in result, {judge: It is polite.}\n'
        "no, NO, 012"
    ).encode(),
    "list.yaml": """
        - name: café
          inputs: {city: "São Paulo, BR", days: "3"}
          expect: ['"Paulo" in result', judge: It is polite.]
        - {Name: no, Inputs: {city: NO, days: 012}}""".encode(),
    "lines.jsonl": "\r\n\r\n".join(
        [
            json.dumps({"name": "café", "inputs": CLEAN[0][1], "expect": [CLEAN[0][2][0], {"judge": "It is polite."}]}),
            json.dumps({"name": "no", **CLEAN[1][1]}),
        ]
    ).encode("utf-8-sig"),
}


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cases(Path(name))


def plain(file):
    return [(case.name, case.inputs, [each.text for each in case.expect]) for case in file.cases]


@pytest.mark.parametrize("name", FORMS)
def test_each_way_to_save_the_cases_gives_the_same_ones(project, name):
    assert plain(read(name, FORMS[name])) == CLEAN


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("c.csv", 'name,city\na,"two\nlines"\nb,Paris, France\n', "c.csv:4: the cell 'France' is under no column's"),
        ("c.csv", "name,city\na,Rome\nb\n", "c.csv:3: this row has 1 of 2 cells"),
        ("c.csv", 'name,city\na,"Rome\nb,Oslo\n', "c.csv:2: a quote opens a cell"),
        ("c.csv", "name,expect\na,Rome in result\nb,len(\n", "put text in quotes.\nc.csv:3: `len(` is not an"),
        ("c.csv", "name,city\na,Rome\na,Oslo\n", "c.csv:3: the case on line 2 is called 'a' too"),
        ("c.csv", "city,City\nRome,Oslo\n", "c.csv:1: two columns"),
        ("c.csv", b"name\n\xc3\xa9\n\xe9\n", "c.csv:3: this is not text"),
        ("c.csv", "n\n" + "x\n" * 1001, "c.csv:1002: this is past the limit of 1,000 cases"),
        ("c.csv", "x" * (11 << 20), "past the limit of 10 MB"),
        ("c.jsonl", '{"name": "a"}\n{"name": \n', "c.jsonl:2: not valid JSON"),
        ("c.jsonl", '{"a": ' + "[" * 600 + "]" * 600 + "}", "c.jsonl:1: values are nested past the limit of 50"),
        ("c.csv", "a,b\n1" + "," * 20_000, "c.csv:2: this row is past the limit of 16,384 cells"),
        ("c.csv", 'a,expect\n1,"4,380"\n', "c.csv:2: `4,380` by itself is always true. Write `'4,380' in result`"),
        ("c.csv", "a,expect\n1,'yes' or 'ok' in result\n", "c.csv:2: `'yes'` by itself is always true"),
        ("c.yaml", "- name: a\n- name: b\n  expects: x\n", "c.yaml:2: there is no key `expects` here. Did you mean"),
        ("c.yaml", '- name: a\n  expect: "x" in result\n', "c.yaml:2: an expression that starts with a quote"),
        ("c.yaml", "- name: a\n  expect: result.__class__\n", "c.yaml:2: `__class__` can't be used"),
        ("c.yaml", "- name: a\n  inputs: Rome\n", "c.yaml:1: `inputs` are a mapping"),
        ("c.yaml", "cases: []\nrepeats: many\n", "c.yaml:2: `repeats` is a whole number"),
        ("c.txt", "", "cases are kept in a .yaml, .csv or .jsonl file"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_a_bad_row_is_refused_by_line(project, name, text, said):
    with pytest.raises(DebuggerError) as refusal:
        read(name, text)
    assert said in str(refusal.value)


def test_an_unnamed_case_is_named_for_its_inputs_without_their_secrets(project):
    file = read("c.csv", "city,api_key\nRome,Zx81-kq77-pw\nRome,Zx81-kq77-pw\n")
    assert [case.name for case in file.cases] == ["Rome, [redacted]", "Rome, [redacted] (2)"]


def test_columns_are_spelt_as_the_crew_spells_its_placeholders(project):
    write_crew(project, [task("one", "w", description="Plan {days_away} in {City} for {name}.")], [])
    file = read("c.csv", "CITY,Days away,inputs.name,Budget\nRome,3,Ana,low\n")
    programs, [case] = Programs(file), file.cases
    inputs = programs.inputs_of(case, programs.target_of(case))
    assert inputs == {"City": "Rome", "days_away": "3", "name": "Ana", "Budget": "low"}


fuzzed = settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])


@fuzzed
@given(
    st.sampled_from(list(FORMS)), st.integers(0, 200), st.integers(0, 9), st.text('\n\r\0",;:-[]{}&*!? aé', max_size=4)
)
def test_a_damaged_file_is_read_or_refused(project, name, at, cut, inserted):
    with suppress(DebuggerError):
        read(name, FORMS[name][:at] + inserted.encode() + FORMS[name][at + cut :])


KEYS = st.sampled_from(["name", "inputs", "expect", "target", "judge", "cases", "models", "kind", "path", "folder", ""])
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 1e308, "", " ", "\0", "\ud800", "script", "judge:", "len(result)", "../.."]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@fuzzed
@given(st.sampled_from(["c.jsonl", "c.json", "c.yaml"]), st.dictionaries(KEYS, VALUES, max_size=2), st.booleans())
def test_any_value_in_any_place_is_read_or_refused(project, name, fields, in_a_list):
    with suppress(DebuggerError):
        file = read(name, json.dumps([fields] if in_a_list else fields))
        for case in file.cases:
            Programs(file).target_of(case)


@fuzzed
@given(st.lists(st.text("\n\"',;=-@ aé", max_size=6).map(str.strip), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(project, cells, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["name", "a", "b"], ["x", *map(as_text_cell, cells)]])
    assert list(read("c.csv", out.getvalue()).cases[0].inputs.values()) == cells
