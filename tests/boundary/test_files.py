"""Files: what a tool reads, what a replay leaves on the disk, and the overlay of a sample."""

import itertools
import os
import shutil
import textwrap

from ..support.crews import call
from ..support.project import agent, code, eventually, task
from ..support.systems import as_written, can_link, needs_links

IMPORTS = """
import _io, csv, glob, gzip, io, json, logging, os, shutil, sqlite3, tarfile, tempfile, time
from pathlib import Path
"""

# Each way to change a file, with what the program then sees of it.
MANY_CHANGES = """
def before(inputs):
    seen = []
    shutil.rmtree("old")
    os.makedirs("out/deep")
    Path("out/deep/a.txt").write_text("a")
    shutil.copy2("keep.txt", "out/copy.txt")
    shutil.copytree("data", "out/data")
    with open("keep.txt", "a") as file:
        file.write(" more")
    with open("data/one.txt", "r+") as file:
        file.write("O")
    os.truncate("data/two.txt", 1)
    os.chmod("data/two.txt", 0o600)
    with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:
        file.write("settled")
    os.replace(file.name, "state.json")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t").write_text("from afar")
        shutil.move(Path(folder, "t"), "out/afar.txt")
    os.rename("data", "moved")
    if CAN_LINK:
        os.symlink("keep.txt", "latest")
    with open("latest" if CAN_LINK else "KEEP.TXT", "a") as file:
        file.write(" linked")
    with gzip.open("out/z.gz", "wt") as file:
        file.write("zipped")
    with tarfile.open("out/all.tar", "w") as archive:
        archive.add("moved")
    logging.FileHandler("out/app.log").close()
    with sqlite3.connect("out/new.db") as database:
        seen.append(database.execute("select 1").fetchall())
    os.chdir("out/deep")
    seen += [open("a.txt").read(), open("../../keep.txt").read(), Path.cwd().parts[-3:]]
    os.chdir("../..")
    for failing in (lambda: open("old/x.txt"), lambda: open("old/new", "w"), lambda: os.remove("data/one.txt"),
                    lambda: os.mkdir("out"), lambda: os.rmdir("out"), lambda: open("state.json", "x")):
        try:
            failing()
        except OSError as error:
            seen.append((error.errno, error.filename) if os.name == "nt" else str(error))
    seen += [sorted(glob.glob("**/*.txt", recursive=True)), gzip.open("out/z.gz").read(), os.path.exists("old")]
    seen += [sorted(tarfile.open("out/all.tar").getnames()), os.stat("moved/two.txt").st_mode & 0o777]
    seen += sorted((str(path), path.read_text()) for path in Path().rglob("*") if path.suffix in (".txt", ".json"))
    return {"seen": repr(seen)}
"""


def write_program(project, source, tools=(), calls=(), description="Go."):
    """One task, which makes the `calls` in order. A function named `before` or `after` is a kickoff hook."""
    project.write("program.py", IMPORTS + textwrap.dedent(source))
    rules = [{"when": f"did {name}:", "tool_calls": [call(then)]} for name, then in itertools.pairwise(calls)]
    first = [{"tool_calls": [call(calls[0])]}] if calls else []
    last = {"when": f"did {calls[-1]}:"} if calls else {}
    project.write("replies.yaml", [{**last, "text": "Done."}, *reversed(rules), *first])
    hooks = {f"{n}_kickoff_callbacks": [code(f"program.{n}")] for n in ("before", "after") if f"def {n}(" in source}
    worker = agent("Worker", tools=[code(f"program.{name}") for name in tools or calls])
    project.write("crew.yaml", {**hooks, "agents": {"w": worker}, "tasks": [task("t", "w", description=description)]})


def contents(project):
    files = (path for path in project.folder.rglob("*") if ".crewtui" not in path.parts)
    return {path.relative_to(project.folder).as_posix(): path.is_file() and path.read_bytes() for path in files}


def lay_out(project):
    for name in ("keep.txt", "old/x.txt", "old/sub/y.txt", "data/one.txt", "data/two.txt"):
        project.write(name, name)


def test_a_sample_sees_its_own_changes_and_leaves_none(project):
    write_program(project, MANY_CHANGES.replace("CAN_LINK", str(can_link())), description="{seen}")
    lay_out(project)
    untouched = contents(project)
    project.cli("run")
    seen = project.cli("show", "1", "--json").json
    assert project.read("keep.txt") == "keep.txt more linked"
    for name in ("out", "moved"):
        shutil.rmtree(project.folder / name)
    for name in ("latest", "state.json"):
        (project.folder / name).unlink(missing_ok=True)
    lay_out(project)
    project.cli("sample", "t", "-n", "2")
    assert contents(project) == untouched
    prompts = [
        [s["request"]["description"] for s in run["spans"] if s["kind"] == "task"]
        for run in (seen, project.json("show", "2"))
    ]
    assert prompts[0] == prompts[1]
    eventually(lambda: not list(project.folder.glob(".crewtui/overlay-*")))


def backups(project):
    return sorted(path.read_text() for path in project.folder.glob(".crewtui/overwritten/*"))


WAYS_TO_APPEND = """
LEFT_OPEN = open("left_open.txt", "a")
NEVER_CLOSED = open("never_closed.txt", "w")


def after(output):
    is_new = not os.path.exists("header.csv")
    with open("header.csv", "a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["name"]] * is_new + [["Ada"], ["Zoë"]])
    with open("mode.csv", "w" if is_new else "a") as file:
        file.write("name\\n" * is_new + "Ada\\n")
    for _ in range(2):
        open("twice.txt", "a").write("same\\n")
    with Path("binary.bin").open("ab") as file:
        file.write(bytes(range(256)))
    descriptor = os.open("low.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.write(descriptor, b"one\\n")
    with os.fdopen(descriptor, "w") as file:
        file.write("two\\n")
    with open("rows.txt", "a") as file:
        file.writelines(f"row {n}\\n" for n in range(int(os.environ.get("ROWS", 2))))
    with open("secret.txt", "a") as file:
        file.write(os.environ["SHOP_API_KEY"])
    print("late", file=LEFT_OPEN)
    print("late", file=NEVER_CLOSED)
    return output
"""


def test_a_replay_appends_only_what_is_not_there(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shop-0123456789abcdef")
    write_program(project, WAYS_TO_APPEND)
    project.cli("run")
    left = contents(project)
    assert [left[name] for name in ("left_open.txt", "never_closed.txt", "twice.txt", "low.txt")] == [
        *map(as_written, ["late\n", "late\n", "same\nsame\n", "one\ntwo\n"])
    ]  # fmt: skip
    project.cli("replay")
    assert contents(project) == left

    (project.folder / "twice.txt").write_bytes(as_written("same\n"))
    (project.folder / "low.txt").write_bytes(as_written("ONE\ntwo\n"))
    monkeypatch.setenv("ROWS", "3")
    project.cli("replay")
    assert contents(project) == left | {
        "low.txt": as_written("ONE\ntwo\none\n"),
        "rows.txt": as_written("row 0\nrow 1\nrow 2\n"),
    }

    project.cli("run")  # a new run is no replay
    assert project.read("header.csv").split() == ["name", "Ada", "Zoë", "Ada", "Zoë"]


ROWS = """
import uuid
library = {"uuid": uuid, "__name__": "library"}
exec(compile("def make_id(): return uuid.uuid4()", "/site-packages/library.py", "exec"), library)

def after(output):
    word = os.environ.get("WORD", "old")
    with open("rows.csv", "a", newline="") as file:
        csv.writer(file).writerows([["ada", 1], ["bob", f"same\\nline\\n{word}"], ["cy", os.environ["SHOP_API_KEY"]]])
    with open("sent.txt", "a") as file:
        file.writelines(f"{who} charged\\n" for who in ("ada", word, "cy"))
    with open("notes.txt", "a") as file:
        file.write(f"A report\\n\\nIt is {word}.\\n")
    with open("ids.txt", "a") as file:
        print("task", library["make_id"](), "done", file=file)
    with open("long.txt", "a") as file:
        for number in range(3000):
            print("row", word * 3 if number == 700 else number, file=file)
        assert os.path.getsize("long.txt") > 10_000
    return output
"""


def test_only_the_rows_that_changed_are_appended_again(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shop-0123456789abcdef")
    write_program(project, ROWS)
    project.cli("run")
    left = contents(project)
    project.cli("replay")
    assert contents(project) == left
    monkeypatch.setenv("WORD", "newer")
    added = {
        "rows.csv": b'bob,"same\nline\nnewer"\r\n',
        "sent.txt": as_written("newer charged\n"),
        "notes.txt": as_written("A report\n\nIt is newer.\n"),
        "long.txt": as_written("row newernewernewer\n"),
    }
    for _ in range(2):
        project.cli("replay")
        assert contents(project) == {name: content + added.get(name, b"") for name, content in left.items()}


def test_a_stand_in_for_a_secret_spoils_no_file(project, monkeypatch, web):
    source = """
    import urllib.request

    def after(output):
        Path("answer.txt").write_text(output.raw)
        Path("key.txt").write_text(os.environ["SHOP_API_KEY"])
        Path("token.json").write_bytes(urllib.request.urlopen(os.environ["WEB"] + "/oauth", b"grant_type=a").read())
        with open("answers.txt", "a") as file:
            print(output.raw, file=file)
        return output
    """
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-shop-0123456789abcdef")
    write_program(project, source)
    project.write("replies.yaml", [{"text": f"It is {key}."}])
    project.cli("run")
    project.cli("export", "-o", "../run.crewrun")
    (project.folder / "token.json").unlink()
    left = contents(project)
    monkeypatch.delenv("SHOP_API_KEY")
    project.cli("replay", "../run.crewrun", "--offline")
    assert contents(project) == left


def test_only_text_that_no_run_wrote_is_copied_aside(project):
    source = """
    def before(inputs):
        shutil.rmtree("out", ignore_errors=True)
        os.makedirs("out/cache")
        Path("out/report.tmp").write_text(str(os.getpid()))
        os.replace("out/report.tmp", "out/report.md")
        with open("notes.txt", os.environ.get("MODE", "a")) as file:
            file.write("Added.")
        return inputs

    def after(output):
        time.sleep(0.02)  # a file's date is coarse
        with _io.FileIO(f"out/cache/{os.getpid()}", "w") as unseen:
            unseen.write(os.urandom(8))
        return output
    """
    write_program(project, source)
    project.write("notes.txt", "Mine.")
    assert [project.cli(command).err.count("overwritten") for command in ("run", "replay", "run")] == [0, 0, 0]
    project.write("out/report.md", "Corrected.")
    os.environ["MODE"] = "w"
    assert project.cli("replay").err.count("overwritten") == 2
    assert backups(project) == ["Corrected.", "Mine.Added.Added."]


READERS = {
    "opens": "open('a.txt').read()",
    "sizes": "os.path.getsize('b.txt')",
    "globs": "sorted(glob.glob('inbox/*.txt'))",
    "walks": "[names for _, _, names in os.walk('tree')]",
    "tests": "Path('flag').exists()",
    "fails": "open('missing.txt').read() if os.access('a.txt', os.R_OK) else ''",
    "looks_outside": "Path('../shared.txt').read_text()",
    "only_tests": "os.path.isfile('a.txt')",
    "keeps_house": "logging.FileHandler('x.log').close() or tempfile.TemporaryFile().close()",
}


def test_a_tool_runs_again_when_a_path_that_it_read_has_changed(project):
    tool = """
    def {0}() -> str:
        "Read."
        try:
            return "did {0}: " + str({1})
        except OSError:
            return "did {0}:"
    """
    write_program(project, "".join(tool.format(*each) for each in READERS.items()), calls=list(READERS))
    first, changed = ["a.txt", "b.txt", "inbox/1.txt", "tree/deep/1", "../shared.txt"], ["a.txt", "b.txt"]
    for name in first:
        project.write(name, "old")
    project.cli("run")
    assert ran(project) == list(READERS)
    project.cli("replay")
    assert ran(project) == []
    for name in (*changed, "inbox/2.txt", "tree/deep/2", "flag", "missing.txt", "../shared.txt", "x.log"):
        project.write(name, "newer")
    project.cli("replay")
    assert ran(project) == list(READERS)[:-2]


def ran(project):
    return [s["name"] for s in project.json("show")["spans"] if s["kind"] == "tool" and s["source"] == "live"]


WRITERS = '''
DIARY = open("diary.txt", "a")

def before(inputs):
    global RESULTS
    if "KEEP" not in os.environ:
        shutil.rmtree("out", ignore_errors=True)
    Path("table.csv").write_text("name\\n")
    Path("todo.txt").write_text("pending")
    RESULTS = open("results.txt", "w")
    RESULTS.write("before ")
    print("begun", file=DIARY)
    return inputs

def draft() -> str:
    """Write."""
    if not os.path.exists("out"):
        os.makedirs("out/empty")
    Path("out/report.md").write_text("draft")
    Path("out/key.txt").write_text(os.environ["SHOP_API_KEY"])
    Path("../outside.txt").write_text("far")
    return "did draft: " + Path("out/report.md").read_text()

def review() -> str:
    """Read."""
    return "did review: " + Path("out/report.md").read_text() + str(os.path.exists("out/final.md"))

def finish() -> str:
    """Write."""
    Path("out/report.md").write_text("revised")
    shutil.copy("out/report.md", "out/final.md")
    os.remove("todo.txt")
    is_new = not os.path.exists("out/ledger.csv")
    for name in ("table.csv", "out/ledger.csv"):
        with open(name, "a") as file:
            file.write("new " * is_new + "Ada\\n")
    RESULTS.write("during ")
    return "did finish:"

def after(output):
    RESULTS.write("after")
    return output
'''


def test_served_tools_leave_the_files_that_they_left(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shop-0123456789abcdef")
    write_program(project, WRITERS, calls=["draft", "review", "finish"])
    project.cli("run")
    left = contents(project)
    spans = project.json("show")["spans"]
    assert [spans[s["parent"] - 1]["kind"] for s in spans if s["name"] == "diary.txt"] == ["task"]
    assert (left["results.txt"], left["table.csv"]) == (b"before during after", as_written("name\nnew Ada\n"))

    with monkeypatch.context() as patch:
        patch.setenv("KEEP", "1")
        project.cli("replay")
        assert (ran(project), contents(project)) == ([], left)

    (project.folder / "../outside.txt").unlink()
    project.cli("replay")
    del left["out/key.txt"]
    assert (ran(project), contents(project), backups(project)) == ([], left, [])
    assert not (project.folder / "../outside.txt").exists()


@needs_links
def test_a_file_is_not_put_back_through_a_link(project):
    source = '''
    def save() -> str:
        """Write."""
        Path("out/report.md").write_text("report")
        return "did save:"
    '''
    write_program(project, source, calls=["save"])
    (project.folder / "out").mkdir()
    project.cli("run")
    shutil.rmtree(project.folder / "out")
    (elsewhere := project.folder.parent / "elsewhere").mkdir()
    (project.folder / "out").symlink_to(elsewhere)
    project.cli("replay")
    assert (ran(project), list(elsewhere.iterdir())) == ([], [])


def test_a_write_that_is_stubbed_only_seems_to_happen(project):
    source = '''
    def tidy() -> str:
        """Tidy up."""
        if "WRITE" in os.environ:
            Path("a.tmp").write_text("new")
            os.replace("a.tmp", "a.txt")
            shutil.rmtree("inbox")
            with open("a.txt", "a") as file:
                file.write(" and more")
        return f"did tidy: {open('a.txt').read()} {os.path.exists('inbox')}"

    def save() -> str:
        """Write."""
        Path("saved.txt").write_text("saved")
        return "did save:"
    '''
    write_program(project, source, calls=["save", "tidy"])
    project.write("a.txt", "old")
    project.write("inbox/letter.txt", "Dear")
    project.cli("run")
    left = contents(project)
    os.environ["WRITE"] = "1"
    assert "tidy" in project.cli("replay", code=3).err
    project.cli("replay", "1", "--tools", "stub")
    assert "did tidy: new and more False" in project.cli("show", "--json").out
    assert contents(project) == left


SUBPROCESSES = """
import subprocess, sys

REMOVE, MAKE, MOVE = "rm -rf build", "mkdir -p out/empty; echo once >> ledger.txt", ["mv"]
if os.name == "nt":
    REMOVE, MAKE, MOVE = "rmdir /s /q build", r"mkdir out\\empty & echo once >> ledger.txt", ["cmd", "/c", "move"]

def before(inputs):
    if "KEEP" not in os.environ:
        shutil.rmtree("out", ignore_errors=True)
    os.system(REMOVE)
    os.mkdir("build")
    Path("build/a").write_text("built")
    os.system(MAKE)
    seen = []
    for word in ("one", "two"):
        Path("out/in.txt").write_text(word + os.environ.get("MORE", ""))
        subprocess.run([sys.executable, "-S", "shout.py", "out/in.txt"], check=True)
        seen += [Path("out/in.txt").read_text(), Path("out/loud.txt").read_text()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a").write_text("far")
        subprocess.run([*MOVE, Path(folder, "a"), Path(folder, "b")], check=True)
        seen += [os.listdir(folder), Path(folder, "b").read_text()]
    with open("printed.txt", "a") as file:
        subprocess.run("echo printed", shell=True, stdout=file)
    return {"seen": str(seen)}
"""


SHOUT = """
import os, sys
print(file=open(os.environ["STARTED"], "a"))
open("out/loud.txt", "w").write(open(sys.argv[1]).read().upper())
open(sys.argv[1], "a").write("!")
"""


def test_a_served_process_leaves_its_files_and_a_sample_s_live_one_leaves_none(project, monkeypatch):
    def seen(*run):
        return next(s for s in project.json("show", *run)["spans"] if s["kind"] == "task")["request"]["description"]

    write_program(project, SUBPROCESSES, description="{seen}")
    project.write("shout.py", SHOUT)
    monkeypatch.setenv("STARTED", str(project.folder.parent / "started"))
    project.cli("run")
    left, first = contents(project), seen()
    assert (first, len(project.take("../started"))) == ("['one!', 'ONE', 'two!', 'TWO', ['b'], 'far']", 2)
    project.cli("replay")
    assert (seen(), contents(project)) == (first, left)
    monkeypatch.setenv("KEEP", "1")
    project.cli("replay")
    assert (seen(), contents(project)) == (first, left)
    project.write("out/loud.txt", "by hand")
    project.cli("replay")
    assert (seen(), project.read("out/loud.txt"), backups(project)) == (first, "by hand", [])
    assert project.take("../started") == []

    monkeypatch.setenv("MORE", "s")
    project.cli("replay", code=3)
    project.write("out/in.txt", "two!")
    project.write("crewtui.toml", '[requests]\n"python -S shout.py out/in.txt" = "reads"')
    left = contents(project)
    [tried] = project.json("sample", "t", "1", "-n", "1")["samples"]
    assert (seen(tried["run_id"]), contents(project)) == ("['ones!', 'ONES', 'twos!', 'TWOS', ['b'], 'far']", left)
