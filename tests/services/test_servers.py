"""Real servers, recorded. Then one request replays alone, and an edit to its last task pays for that task only."""

import json
import subprocess

import pytest

from crewtui import Session
from crewtui.runs.result import final_result

from ..recorder.support import runs
from ..support.server import Reply, echo
from .support import PROGRAMS, add_programs, fetch, free_port, record_in, serving, write_notebook


def replays_and_takes_an_edit(project, server, web, edited="newsroom.py"):
    run = runs(project)[-1]
    recorded = project.json("show", run["run_id"])["raw"]
    assert server.take()[-2:] == ["gpt-4o-mini", "gpt-4o"] and "POST /orders" in web.take()
    with Session.replay(run["run_id"]) as session:
        assert session.resume().wait(240).status == "finished", session.state
        assert (server.take(), final_result(session.run)["raw"]) == ([], recorded)
        project.replace(edited, "Write the story.", "Write it in verse.")
        assert session.reload().wait(240).status == "finished", session.state
        assert server.take() == ["gpt-4o"]
    assert web.take() == []
    return run


@pytest.mark.parametrize(
    "command",
    [
        "uvicorn fastapi_app:app --reload --port PORT",
        "uvicorn fastapi_app:app --workers 2 --port PORT",
        "gunicorn flask_app:create_app() --timeout 240 --bind 127.0.0.1:PORT",
    ],
    ids=["reload", "workers", "gunicorn"],
)
def test_a_web_server(project, python, server, web, command):
    add_programs(project, "newsroom.py", "fastapi_app.py", "flask_app.py")
    with serving(project, port := free_port(), python, "-m", *command.replace("PORT", str(port)).split()):
        assert "gpt-4o says" in fetch(port, "/stories", {"topic": "tides"})
    run = replays_and_takes_an_edit(project, server, web)
    assert (run["label"], run["inputs"]) == ("POST /stories", {"topic": "tides"})


def test_streamlit_in_chromium(project, python, server, web):
    add_programs(project, "newsroom.py", "streamlit_app.py")
    options = [f"--server.port={(port := free_port())}", "--server.address=127.0.0.1", "--server.headless=true"]
    with serving(project, port, python, "-m", "streamlit", "run", "streamlit_app.py", *options):
        subprocess.run([python, PROGRAMS / "browse.py", f"http://127.0.0.1:{port}"], check=True)
    assert replays_and_takes_an_edit(project, server, web)["inputs"] == {"topic": "tides"}
    stored = b"".join(path.read_bytes() for path in project.folder.glob(".crewtui/**/*") if path.is_file())
    assert b"Press pass" in stored and b"zzTop" not in stored


def test_gradio(project, python, server, web, monkeypatch):
    add_programs(project, "newsroom.py", "gradio_app.py")
    monkeypatch.setenv("PORT", str(port := free_port()))
    with serving(project, port, python, "gradio_app.py"):
        event = json.loads(fetch(port, "/gradio_api/call/write", {"data": ["tides"]}))["event_id"]
        assert "gpt-4o says" in fetch(port, f"/gradio_api/call/write/{event}")
    monkeypatch.setenv("PORT", str(web.port))  # which is taken, so no server could start
    assert replays_and_takes_an_edit(project, server, web)["inputs"] == {"topic": "the tides"}


def test_a_jupyter_kernel(project, python, server, web):
    write_notebook(
        project,
        "story.ipynb",
        "%load_ext autoreload\nimport uuid\ndef signed(text): return f'{text}, the desk'",
        """
        from crewai.tools import tool

        @tool
        def send_note(text: str) -> str:
            'Sends a note.'
            tell('/notes', signed(text))
            return 'Sent.'
        """,
        (PROGRAMS / "newsroom.py").read_text("utf-8").replace('"Careful.",', '"Careful.", tools=[send_note],'),
        "first = await crew().kickoff_async(inputs={'topic': 'moons'})\ntell('/drafts', first.raw)",
        "tell('/orders', str(uuid.uuid4()))\nawait crew().kickoff_async(inputs={'topic': first.raw})",
    )
    note = Reply(calls=[("send_note", {"text": "Hello"})])
    server.answer = lambda request: note if request.tools and not request.tool_results else echo(request)
    record_in(python, project, PROGRAMS / "drive_kernel.py", "story.ipynb")
    assert [run["label"] for run in runs(project)] == ["cell 4", "cell 5"]
    replays_and_takes_an_edit(project, server, web, edited="story.ipynb")

    project.replace("story.ipynb", "the desk", "the editor")
    assert "send_note" in project.cli("replay", code=3).err and web.take() == []
