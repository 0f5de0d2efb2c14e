"""Telling a web app from a program that runs a crew by itself."""

import pytest

from crewtui.launch.targets import find_target
from crewtui.launch.web_apps import web_app

CREW = "from crewai import Crew\n\ndef answer():\n    return Crew().kickoff()\n"
API = "from fastapi import FastAPI\nfrom crew import answer\napp = FastAPI()\n"
MAIN = "if __name__ == '__main__':\n    "
FACTORY = "import flask, crew\ndef build():\n    site = flask.Flask(__name__)\n    return site\n"


@pytest.mark.parametrize(
    ("files", "usual"),
    [
        ({"main.py": API}, "uvicorn main:app"),
        ({"server.py": API + MAIN + "uvicorn.run(app, host='0.0.0.0')"}, "uvicorn server:app"),
        ({"api.py": API, "main.py": f"import uvicorn\n{MAIN}uvicorn.run('api:app')"}, "uvicorn api:app"),
        ({"app/main.py": API}, "uvicorn app.main:app"),
        ({"backend/main.py": API, "backend/crew.py": CREW}, "uvicorn main:app --app-dir backend"),
        ({"site_app.py": FACTORY}, "flask --app site_app.py:build run"),
        ({"ui.py": "import streamlit as st, crew\nif st.button('Go'):\n    crew.answer()"}, "streamlit run ui.py"),
        ({"ui.py": "import streamlit as st, crewai\nst.write(crewai.Crew().kickoff())"}, "streamlit run ui.py"),
        ({"app.py": "import gradio as gr, crew\ngr.Interface(crew.answer).launch(share=True)"}, "python app.py"),
        ({"main.py": API + MAIN + "answer()"}, None),
        ({"main.py": API + "TestClient(app).get('/')"}, None),
        ({"api.py": API, "main.py": f"import crew\n{MAIN}crew.answer()"}, None),
    ],
)
def test_the_folders_program(project, files, usual):
    for name, text in {"crew.py": CREW, **files}.items():
        project.write(name, text)
    app = web_app(find_target(None))
    assert (app and " ".join(app.usual)) == usual
    assert not app or "127.0.0.1" in " ".join(app.command("python", 8123))


def test_run_says_what_to_do(project):
    project.copy_sample("returns_desk")
    assert "crewtui record -- uvicorn app:app" in project.cli("run", code=2).err
    assert "this is a FastAPI app" in project.cli("check").out
