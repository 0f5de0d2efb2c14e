"""Secrets and variables in real runs. Every value here is made up, and each secret has "MadeUp" in it."""

import base64
import json
import re
import shutil

import pytest

from crewtui.wire.stamps import content_stamp

from ..crewai.support import needs_crewai
from ..support.crews import call
from ..support.server import KEY, Reply

RUNTIMES = ["crewtui", pytest.param("crewai", marks=needs_crewai)]
DOTENV = "DATABASE_URL=postgres://app:MadeUpPg771@db.invalid/app\nMAPS_KEY_PROD=MadeUp+Maps/99==\nS3_KEY=reports/q3.csv"
ANSWER = "Use MadeUp%2BMaps%2F99%3D%3D, MadeUpArgv65, MadeUpInput54, MadeUpSet43 and redis://:MadeUpShape8@cache"

HEAD = """
import base64, json, logging, os, sys
from pathlib import Path
from {runtime} import Agent, Crew, Task
from {tools} import tool

def log(line):
    handler = logging.FileHandler("calls.log")
    handler.handle(logging.makeLogRecord({{"msg": line}}))
    handler.close()

def ask(description, *tools, **settings):
    agent = Agent(role="Clerk", goal="Work.", backstory="Careful.", llm="{llm}", tools=list(tools))
    task = Task(name="t", description=description, expected_output="A line.", agent=agent)
    return Crew(agents=[agent], tasks=[task], **settings).kickoff().raw
"""

EVERY_ROAD = """
import dotenv
os.environ["SERPER_API_KEY"] = "MadeUp" + "Set43"
dotenv.load_dotenv("config/prod.env")
print("config", json.loads(Path("config.json").read_text())["crm_token"], sys.argv)

@tool("fetch")
def fetch() -> str:
    "Fetch."
    log("fetch")
    dict(os.environ), os.environ.copy(), list(os.environ.items()), os.getenv("COLUMNS")
    held = [os.environ[name] for name in ("DATABASE_URL", "MAPS_KEY_PROD", "SERPER_API_KEY", "CRM_PASS")]
    print(held)
    return f"fetched {held} {base64.b64encode(b'u:' + held[3].encode())} for {os.getenv('REGION')}"

log(ask("Read " + os.environ["S3_KEY"] + " with " + os.environ["CRM_PASS"], fetch))
"""


def write_program(project, source, runtime="crewtui", server=None, answer=ANSWER):
    """Its model calls `fetch` if that is offered, and then gives the answer."""
    llm, tools = ("script/replies.yaml", runtime) if runtime == "crewtui" else ("gpt-4o", "crewai.tools")
    project.write("main.py", HEAD.format(runtime=runtime, tools=tools, llm=llm) + source)
    first = [{"unless": "fetched", "tool_calls": [call("fetch")]}] if "def fetch" in source else []
    # With the sign escaped, or a password in the answer would be learnt from this file.
    project.write("replies.yaml", json.dumps([*first, {"text": answer}]).replace("@", "\\u0040"))
    if server:
        server.answer = lambda request: answer if request.tool_results else Reply(calls=[("fetch", {})])


def stored(project):
    files = [*project.folder.glob(".crewtui/**/*"), *project.folder.glob("x.*")]
    return b"".join(file.read_bytes() for file in files if file.is_file()).decode("latin-1")


def live_calls(project):
    spans = project.json("show")["spans"]
    return [span["kind"] for span in spans if span["source"] == "live" and span["kind"] in ("model", "tool")]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_no_secret_is_kept_or_shown_and_a_replay_gets_them_all(project, server, monkeypatch, runtime):
    write_program(project, EVERY_ROAD, runtime, server)
    project.write(".env", DOTENV)
    project.write("config/prod.env", "CRM_PASS=MadeUpCrm21")
    project.write("config.json", '{"crm_token": "MadeUpFile32"}')
    monkeypatch.setenv("REGION", "north")
    outcomes = [project.cli("run", "main.py", "--json", "-i", "api_key=MadeUpInput54", "--", "--token", "MadeUpArgv65")]
    assert project.take() == ["fetch", ANSWER]

    # Another shell, which lacks the model's key.
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("COLUMNS", "71")
    monkeypatch.setenv("UNRELATED", "1")
    outcomes.append(project.cli("replay"))
    assert project.take() == [ANSWER] and not live_calls(project)

    outcomes += [
        project.cli("show", "--json"),
        *(project.cli("export", "-o", name) for name in ("x.crewrun", "x.html")),
    ]
    everything = stored(project) + "".join(each.out + each.err for each in outcomes)
    assert not re.findall(r".{0,30}MadeUp.{0,9}", everything)
    assert base64.b64encode(b"u:MadeUpCrm21").decode()[4:16] not in everything and KEY not in everything
    exported = project.read("x.crewrun")
    assert "reports/q3.csv" in exported and "variable:REGION" in exported
    assert not re.search(r'\[redacted |"sealed"|variable:DATABASE_URL|credential:\w+": "', exported)

    server.take()
    monkeypatch.setenv("REGION", "south")
    changed = project.cli("replay", code=None)
    assert project.take()[0] == "fetch" and not server.take()
    assert runtime == "crewtui" or "OPENAI_API_KEY is not set" in changed.err


def test_a_changed_secret_is_a_change_and_a_lost_one_is_never_passed_on(project, monkeypatch, tmp_path):
    source = 'log(ask("Greet " + os.environ["SHOP_TOKEN"]))'
    write_program(project, source, answer="See redis://:MadeUpShape8@cache")
    monkeypatch.setenv("SHOP_TOKEN", "MadeUpShop1")
    project.cli("run", "main.py", "-i", "password=MadeUpInput54")
    monkeypatch.setenv("SHOP_TOKEN", "MadeUpShop2")
    project.cli("replay")
    assert live_calls(project) == ["model"]
    project.cli("export", "-o", "x.crewrun")

    shutil.rmtree(next(tmp_path.glob("*/crewtui")))  # as on another machine
    assert "Give it again: -i password=" in project.cli("replay", code=2).err
    assert "a secret that is not known here" in project.cli("replay", "--offline", code=3).err
    project.take()
    for base, journal in (("last", ".crewtui"), ("x.crewrun", "elsewhere")):
        monkeypatch.setenv("CREWTUI_DIR", journal)
        project.cli("replay", base, "-i", "password=MadeUpInput54")
        assert live_calls(project) == ["model"] and project.take() == ["See redis://:MadeUpShape8@cache"]
    project.cli("replay", "x.crewrun", "--offline")
    assert "the recording left out" in json.dumps(project.json("show"))


def test_a_secret_that_is_learnt_late_is_purged_and_the_replay_still_matches(project):
    source = """
token = "MadeUp" + "Late77"
print("got", token)
first = ask("Hold " + token)
os.environ["SESSION_TOKEN"] = token
log(first + ask("Go on."))
"""
    write_program(project, source, answer="Held MadeUpLate77.")
    project.cli("run", "main.py")
    assert "MadeUp" not in stored(project)
    project.cli("replay")
    assert project.take() == ["Held MadeUpLate77." * 2] * 2 and not live_calls(project)
    assert "MadeUp" not in stored(project)


def test_a_request_with_a_secret_in_its_address_is_served_from_a_recording(project, server, monkeypatch):
    source = """
import urllib.request
request = urllib.request.Request(os.environ["SLACK_WEBHOOK_URL"], b"{}", {"X-Api-Key": "MadeUp" + "Header9"})
try:
    urllib.request.urlopen(request)
except OSError as error:
    log(error.read().decode())
print("MadeUp" + "Header9")
ask("Go.")
"""
    write_program(project, source, answer="Done.")
    monkeypatch.setenv("SLACK_WEBHOOK_URL", f"{server.url}/MadeUpHook8812")
    ran = project.cli("run", "main.py")
    project.cli("replay")
    assert project.take() == ['{"error": {"message": "no /v1/MadeUpHook8812 here"}}'] * 2
    project.cli("export", "-o", "x.crewrun")
    assert "MadeUp" not in stored(project) + ran.err
    assert json.loads(project.read("x.crewrun"))["hosts"] == [f"127.0.0.1:{server.server_port}"]
    monkeypatch.setenv("CREWTUI_DIR", "elsewhere")
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    project.cli("replay", "x.crewrun", "--offline")


def test_an_export_hides_what_is_known_only_today(project, monkeypatch):
    write_program(project, 'ask("Hold MadeUp<Late>7")', answer="Done.")
    project.cli("run", "main.py")
    project.cli("export", "-o", "x.crewrun")
    [digest] = (span["digest"] for span in json.loads(project.read("x.crewrun"))["spans"] if span["kind"] == "model")
    monkeypatch.setenv("DB_PASS", "MadeUp<Late>7")
    project.cli("export", "-o", "x.html")
    project.cli("export", "-o", "x.crewrun")
    assert "MadeUp" not in project.read("x.html") + project.read("x.crewrun")
    assert digest not in project.read("x.crewrun")
    project.cli("replay", "x.crewrun", "--offline")


def test_a_missing_key_has_a_placeholder_until_the_real_one_is_set_or_needed(project, monkeypatch):
    source = """
import dotenv, pydantic_settings

class Settings(pydantic_settings.BaseSettings):
    crm_token: str

Settings(), os.environ["SIGNING_SECRET"]
dotenv.load_dotenv("late.env")
log(os.environ["MAIL_PASS"])

@tool("fetch")
def fetch() -> str:
    "Fetch."
    log("fetch " + os.getenv("REGION", "north") + os.environ["SIGNING_SECRET"])
    return "fetched"

ask("Go.", fetch)
"""
    pytest.importorskip("pydantic_settings")
    write_program(project, source, answer="Done.")
    with monkeypatch.context() as shell:
        for name in ("CRM_TOKEN", "SIGNING_SECRET", "MAIL_PASS"):
            shell.setenv(name, f"MadeUp{len(name)}")
        project.cli("run", "main.py")
    project.write("late.env", "MAIL_PASS=MadeUpReal1")
    project.take()
    project.cli("replay")
    assert project.take() == ["MadeUpReal1"] and not live_calls(project)
    monkeypatch.setenv("REGION", "south")
    project.cli("replay", "--max-tokens", "2000", code=None)
    assert project.take() == ["MadeUpReal1"] and "SIGNING_SECRET is not set" in json.dumps(project.json("show"))


def test_memory_holds_no_secret_and_recalls_the_real_text(project):
    write_program(project, 'ask("Find the cache.", memory=True)', answer="The cache is redis://:MadeUpShape8@cache")
    project.cli("run", "main.py")
    project.write("replies.yaml", [{"when": "MadeUpShape8", "text": "Recalled."}, {"text": "Forgot."}])
    assert project.json("run", "main.py")["raw"] == "Recalled."
    assert "MadeUp" not in stored(project)


@pytest.mark.parametrize("reading", ["Path('token.txt').read_text()", "run([sys.executable, 'login.py'])"])
def test_an_export_has_no_hash_by_which_to_guess_a_file_that_is_one_secret(project, monkeypatch, reading):
    source = f"""
from subprocess import run

@tool("fetch")
def fetch() -> str:
    "Fetch."
    {reading}
    return "fetched"

ask("Go.", fetch)
"""
    write_program(project, source, answer="Done.")
    project.write("login.py", "open('token.txt').read()")
    hashed = content_stamp(project.write("token.txt", "MadeUp4410").read_bytes())
    monkeypatch.setenv("DB_PASS", "MadeUp4410")
    project.cli("run", "main.py")
    assert hashed in stored(project)
    project.cli("export", "-o", "x.crewrun")
    assert hashed not in project.read("x.crewrun")
    project.cli("replay", "x.crewrun", "--offline")
