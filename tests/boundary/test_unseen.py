"""Where the boundary can't see in: other programs, native code, libraries' objects, and calls that may only read."""

import gzip
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from crewtui.capture.files.process_inputs import likely_inputs
from crewtui.wire.system import one_spelling

from ..support.world import COOKIE, write_hook
from .test_files import contents, write_program

HELPER = """
import subprocess, sys

def main():
    yield subprocess.check_output([sys.executable, "-S", "helper.py"], text=True).strip()
    subprocess.run([sys.executable, "-Sc", "open('da' + 'ta/count.txt', 'a').write('1')"])
"""

ARCHIVES = """
import gzip, tarfile, zipfile

def main():
    text = open("note.txt").read()
    with zipfile.ZipFile("all.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.write("note.txt")
        archive.writestr("same.txt", "same")
    with tarfile.open("all.tar", "a") as archive:
        archive.add("note.txt")
    with gzip.open("all.gz", "at") as file:
        file.write(text)
    yield text
"""

ARROW = """
import pyarrow, pyarrow.csv, pyarrow.parquet

def before(inputs):
    table = pyarrow.table({"price": [int(open("price.txt").read())]})
    pyarrow.parquet.write_table(table, "prices.parquet")
    pyarrow.csv.write_csv(table, output_file=Path("prices.csv"))
    found = pyarrow.parquet.read_table("prices.parquet"), pyarrow.csv.read_csv("prices.csv")
    assert found == (table, table)
    return inputs
"""

DUCKDB = """
import duckdb

def main():
    with duckdb.connect("shop.duckdb") as database:
        database.execute("create table if not exists orders (item text)")
        database.execute("insert into orders values (?)", ["tea"])
        database.execute("-- One more.\\ninsert into orders values ('jam')")
        database.execute("with wanted as (select 'oil') insert into orders select * from wanted")
        database.execute(query="insert into orders values ('rye')")
    duckdb.sql("attach 'shop.duckdb' as shop")
    duckdb.execute("insert into shop.orders values (?)", ["nut"]).fetchall()
    yield duckdb.sql("select count(*) from shop.orders").fetchall()[0][0]
"""

SIGNING_IN = '''
import httpx, requests
session, client = requests.Session(), httpx.Client()

def sign_in() -> str:
    """Sign in."""
    (session if os.path.exists("by_requests") else client).get(os.environ["WEB"] + "/cookie")
    return "did sign_in: yes"

def look() -> str:
    """Look."""
    (session if os.path.exists("by_requests") else client).get(os.environ["WEB"] + "/page/one")
    return "did look: yes"
'''

RAW_FILES = """
def before(inputs):
    with io.FileIO("raw.log", "a") as log, open("price.txt", "rb", 0) as plain:
        log.write(b"once")
        assert isinstance(plain, io.FileIO) and isinstance(log, io.RawIOBase)
    with io.FileIO("copy.txt", "w") as copy:
        copy.write(Path("price.txt").read_bytes())
    return inputs

def price() -> str:
    "Read."
    return f"did price: {io.FileIO('price.txt').read()}"
"""

WORKBOOK = """
import openpyxl
BOOK = openpyxl.Workbook()

def note() -> str:
    "Note."
    BOOK.active.append(["tea"])
    return "did note: yes"

def rows() -> str:
    "List."
    return f"did rows: {list(BOOK.active.values)}"

def after(output):
    Path("rows.txt").write_text(str(list(BOOK.active.values)))
    return output
"""


def run_and_sample_another_price(project):
    project.write("price.txt", "1")
    project.cli("run")
    project.write("price.txt", "2")
    untouched = contents(project)
    project.cli("sample", "t", "-n", "1")
    assert contents(project) == untouched


def last_tool(project):
    return [span for span in project.json("show")["spans"] if span["kind"] == "tool"][-1]


def test_raw_files_are_watched_like_any_other(project):
    write_program(project, RAW_FILES, calls=["price"])
    run_and_sample_another_price(project)
    project.cli("replay")
    assert (project.read("raw.log"), last_tool(project)["result"]) == ("once", "did price: b'2'")


def test_a_workbook_that_a_served_tool_had_filled_is_filled_again(project):
    pytest.importorskip("openpyxl")
    write_program(project, WORKBOOK, calls=["note", "rows"])
    project.cli("run")
    project.cli("replay", "--offline")
    assert project.read("rows.txt") == "[('tea',)]"
    project.replace("program.py", "tea", "jam")
    project.cli("replay")
    assert last_tool(project)["result"] == "did rows: [('jam',)]"


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_a_download_by_a_command_is_in_doubt_after_a_new_write_to_its_host(project, web):
    fetch = f"subprocess.check_output(['curl', '-s', '--noproxy', '*', '{web.url}/page'])"
    post = f"urllib.request.urlopen('{web.url}/order', b'tea').status"
    write_hook(project, f"import subprocess, urllib.request\ndef main(): yield {post}; yield {fetch}")
    project.cli("run")
    project.replace("program.py", "tea", "jam")
    project.write("crewtui.toml", f'[answers]\n"127.0.0.1:{web.port}/order" = "rerun"')
    assert "has changed things" in project.cli("replay", code=3).err
    assert web.take() == ["POST /order", "GET /page", "POST /order"]


def test_a_command_depends_on_what_its_script_leads_to_but_not_on_the_run_s_later_changes(project):
    write_hook(project, HELPER)
    project.write("helper.py", "import rates\nprint(rates.RATE, open('data/count.txt').read())")
    project.write("helper.py", project.read("helper.py") + "\nopen('../afar.txt'), open('../out.txt', 'a').write('1')")
    for name in ("../afar.txt", "../out.txt"):
        project.write(name, "0")
    project.write("rates.py", "RATE = 1")
    project.write("data/count.txt", "0")
    project.cli("run")
    project.write("unrelated.py", "")
    project.cli("replay")
    assert (project.take(), project.read("data/count.txt")) == (["'1 0'"] * 2, "01")
    project.write("rates.py", "RATE = 20")
    assert "rates.py has changed" in project.cli("replay", code=3).err
    project.write("rates.py", "RATE = 1")
    project.write("../afar.txt", "1")
    assert "afar.txt has changed" in project.cli("replay", code=3).err
    project.write("../afar.txt", "0")
    project.write("data/count.txt", "7")
    assert "data/count.txt has changed" in project.cli("replay", code=3).err


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_s_history_is_an_input_but_the_run_s_own_commit_is_no_change(project):
    commit = ["git", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "--allow-empty", "-qm", "more"]
    log = "subprocess.check_output(['git', 'log', '--oneline'])"
    write_hook(project, f"import subprocess\ndef main(): yield {log}; subprocess.run({commit})")
    for command in ["git", "init", "-q"], commit:
        subprocess.run(command, check=True)
    project.cli("run")
    project.cli("replay")
    subprocess.run(commit, check=True)
    assert ".git/logs/HEAD has changed" in project.cli("replay", code=3).err
    project.cli("replay", "--offline")


@pytest.mark.parametrize(
    ("line", "inputs"),
    [
        ("make report", "Makefile build.sh lib.py report.py"),
        ("python -m report", "lib.py report.py"),
        ("pytest -q", "lib.py test_lib.py"),
        ("grep -r price docs", "docs docs/a.md"),
        ("cat docs/*.md", "docs/a.md"),
        ("git diff", ". Makefile build.sh docs docs/a.md lib.py report.py test_lib.py"),
        ("ls -l", "."),
        ("cd docs && git push", ""),
        ("mkdir -p docs", ""),
    ],
)
def test_the_likely_inputs_of_a_command(project, monkeypatch, line, inputs):
    monkeypatch.setattr("crewtui.capture.files.mentions.project_folder", lambda: project.folder)
    sources = {"Makefile": "report:\n\tsh build.sh", "build.sh": "python report.py", "report.py": "import lib"}
    for name, text in {**sources, "lib.py": "", "test_lib.py": "import lib", "docs/a.md": "", "run.log": ""}.items():
        project.write(name, text)
    known = [one_spelling(str(path)) for path in (project.folder, *project.folder.rglob("*"))]
    found = (os.path.relpath(path, project.folder) for path in likely_inputs(line, project.folder, known))
    assert sorted(found) == sorted(map(os.path.normpath, inputs.split()))


def test_an_archive_gets_each_entry_once(project):
    def held():
        with zipfile.ZipFile("all.zip") as zipped, tarfile.open("all.tar") as tarred:
            texts = (
                [zipped.read(each) for each in zipped.infolist()],
                [tarred.extractfile(each).read() for each in tarred],
            )
        return *texts, gzip.decompress((project.folder / "all.gz").read_bytes())

    write_hook(project, ARCHIVES)
    project.write("note.txt", "one")
    project.cli("run")
    project.cli("replay")
    assert held() == ([b"one", b"same"], [b"one"], b"one")
    project.write("note.txt", "two")
    project.cli("replay")
    assert held() == ([b"one", b"same", b"two"], [b"one", b"two"], b"onetwo")


def test_native_code_writes_and_reads_a_sample_s_own_copy(project):
    pytest.importorskip("pyarrow")
    write_program(project, ARROW)
    run_and_sample_another_price(project)


def test_rows_are_added_to_a_partitioned_dataset_once(project):
    pytest.importorskip("pyarrow")
    adding = "pq.write_to_dataset(pyarrow.table({'day': [1], 'sum': [2]}), 'sales', ['day'])"
    write_hook(project, f"import pyarrow, pyarrow.parquet as pq\ndef main(): yield {adding}")
    project.cli("run")
    project.cli("replay", code=3)
    assert len(list(project.folder.glob("sales/*/*"))) == 1


def test_duckdb_is_written_once(project):
    pytest.importorskip("duckdb")
    write_hook(project, DUCKDB)
    project.cli("run")
    project.cli("replay", code=3)
    project.cli("replay", "--tools", "stub")
    assert project.take() == ["5", "5"]


@pytest.mark.parametrize("marker", ["by_requests", "by_httpx"])
def test_a_live_tool_has_the_cookie_that_a_served_one_got(project, web, marker):
    write_program(project, SIGNING_IN, calls=["sign_in", "look"])
    project.write(marker, "")
    project.cli("run")
    web.take()
    project.cli("replay")
    assert web.take() == []
    project.replace("program.py", "/page/one", "/page/two")
    project.cli("replay")
    assert web.last_headers["Cookie"].startswith(f"visit={COOKIE}")


def test_a_call_that_may_only_read_is_doubted_after_a_new_write_to_its_server(direct):
    def program(item):
        def call(name, argument=""):
            direct.model(f"before {name}")
            direct.tool(name, argument, lambda: direct.http("POST", f"shop/{name}", argument), opaque=True)

        calls = [("add_item", item), ("send_receipt",), ("balance",), ("list_items",)]
        return lambda: direct.tasks(only=lambda: [call(*each) for each in calls])

    def tools_run():
        return [each for each in direct.done if not each.startswith(("POST", "before"))]

    def rerun_the_first(controller):
        if controller.question and controller.question.span.name == "add_item":
            controller.answer("rerun")

    direct.run(program("tea"))
    direct.replay(program("jam"), tools="rerun")
    assert tools_run() == ["add_item jam", "list_items"]
    direct.replay(program("jam"))
    assert (tools_run(), direct.question) == ([], None)
    direct.replay(program("oil"), at_stop=rerun_the_first)
    assert (tools_run(), direct.question.span.name) == (["add_item oil"], "balance")
