"""What POSIX and Windows do by different means."""

import json
import locale
import subprocess
import sys
from types import SimpleNamespace

import pytest

from crewtui.runs.hashing import FOLDER_MARK, request_digest, with_folder_moved
from crewtui.tui.terminal import edit_text, open_in_editor
from crewtui.wire.system import is_locked, lock

from .support.crews import call, write_crew
from .support.project import code, eventually, is_alive, task
from .support.systems import PYTHON_IN_ENVIRONMENT, script, windows_only

ON_WINDOWS, ON_LINUX = r"C:\Users\Zoë\my shop", "/srv/shop"


def with_tool(project, source):
    write_crew(project, [task("a", "w")], [{"turn": 1, "tool_calls": [call("work")]}], [code("own.work")])
    project.write("own.py", source)


@pytest.mark.parametrize("spelling", [ON_WINDOWS, ON_WINDOWS.lower(), ON_WINDOWS.replace("\\", "/")])
@pytest.mark.parametrize("quote", [str, repr, json.dumps])
def test_a_path_in_the_project_hashes_alike_on_both_systems(spelling, quote):
    def digest(path, folder):
        return request_digest("tool", {"arguments": f"Read\n{quote(path)} {quote(path)}\nnow"}, folder)

    if quote is json.dumps:
        spelling, folder = spelling.replace("ë", "e"), ON_WINDOWS.replace("ë", "e")
    else:
        folder = ON_WINDOWS
    slash = spelling[2]
    assert digest(f"{spelling}{slash}new data{slash}é.csv", folder) == digest(f"{ON_LINUX}/new data/é.csv", ON_LINUX)
    assert digest(f"{spelling}ping", folder) != digest(f"{ON_LINUX}", ON_LINUX)


def test_a_path_that_moves_to_windows_is_still_valid_inside_json():
    stored = json.dumps({"arguments": json.dumps({"path": f"{FOLDER_MARK}/new.csv"})})
    moved = json.loads(json.loads(with_folder_moved(stored, FOLDER_MARK, ON_WINDOWS))["arguments"])
    assert moved == {"path": "C:/Users/Zoë/my shop/new.csv"}


def test_a_lock_lets_others_read_and_ends_with_its_file(tmp_path):
    (path := tmp_path / "held").write_bytes(b"text")
    with path.open("r+b") as held, path.open("r+b") as other:
        lock(held)
        assert is_locked(path) and path.read_bytes() == b"text"
        with pytest.raises(BlockingIOError):
            lock(other, wait=False)
    assert not is_locked(path) and not is_locked(tmp_path / "absent")


@windows_only("elsewhere an environment's python starts no second process")
def test_nothing_that_a_virtual_environment_starts_outlives_a_killed_debugger(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "env"], check=True)
    assert (project.folder / "env" / PYTHON_IN_ENVIRONMENT).exists()
    with_tool(
        project,
        """
        import os, subprocess, sys, time
        def work():
            sleeper = subprocess.Popen([sys._base_executable, "-c", "import time; time.sleep(600)"])
            print(os.getpid(), sleeper.pid, file=open("pids", "w"), flush=True)
            time.sleep(600)
        """,
    )
    with project.spawn("run", "--python", "env") as debugger:
        pids = eventually(lambda: (project.folder / "pids").exists() and project.read("pids").split())
        debugger.kill()
    eventually(lambda: not any(is_alive(int(pid)) for pid in pids))
    assert project.json("show")["status"] == "interrupted"


@windows_only("elsewhere the locale says what the streams are")
def test_our_text_is_utf_8_and_the_programs_own_files_keep_the_code_page(project):
    with_tool(
        project,
        """
        import sys
        def work():
            print("Zoë ✓ 日本", sys.stdin.isatty())
            open("note.txt", "w").write("Zoë\\n")
        """,
    )
    project.replace("replies.yaml", "Done.", "Résumé 日本")
    out, err = project.spawn("run", text=False, encoding=None).communicate()
    assert "Résumé 日本" in out.decode() and "Zoë ✓ 日本 False\r\n" in err.decode()
    assert (project.folder / "note.txt").read_bytes() == "Zoë\r\n".encode(locale.getencoding())


@windows_only("elsewhere an open file can be deleted")
def test_the_demo_leaves_no_folder_behind(project, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(project.folder))
    assert "needs a terminal" in project.cli("demo", code=2).err
    assert not list(project.folder.iterdir())


def test_an_editor_gets_any_file_name_whole_and_may_save_with_crlf(project, monkeypatch):
    saving = "import sys; open(sys.argv[-1], 'wb').write(b'one\\r\\ntwo\\r\\n')"
    monkeypatch.setenv("VISUAL", f'"{script(project, "my editor/edit", saving)}" --wait')
    app = SimpleNamespace(is_headless=True)
    assert open_in_editor(app, path := project.write("R&D;$HOME.yaml", "")) == 0
    assert path.read_bytes() == b"one\r\ntwo\r\n"
    assert edit_text(app, "one") == "one\ntwo"
