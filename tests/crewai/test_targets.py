"""Finding what to run, and the interpreter to run it with. No process is started."""

import sys
from pathlib import Path

import pytest

from crewtui.launch.environments import environment, interpreter
from crewtui.launch.targets import find_target
from crewtui.runs.errors import DebuggerError

from ..support.systems import PYTHON_IN_ENVIRONMENT

CREWAI = "import crewai\n"
PACKAGE = {
    "src/shop/main.py": "from shop.crew import Shop\n",
    "src/shop/crew.py": f"{CREWAI}@CrewBase\nclass Shop: ...",
}


def pyproject(scripts, settings=""):
    lines = "\n".join(f'{name} = "shop.main:{function}"' for name, function in scripts.items())
    return {"pyproject.toml": f'[project]\nname = "shop"\n[project.scripts]\n{lines}\n[tool.crewai]\n{settings}\n'}


PAIR = {"config/agents.yaml": "", "config/tasks.yaml": ""}
AGENT_PROJECT = {"agent.json": "{}"} | pyproject({}, 'type = "agent"\ndefinition = "agent.json"')


def add_environment(project, folder):
    return project.write(f"{folder}/{PYTHON_IN_ENVIRONMENT}", "")


@pytest.mark.parametrize(
    ("files", "given", "kind", "path", "engine"),
    [
        ({"main.py": CREWAI}, None, "script", "main.py", "crewai"),
        ({"trip.py": CREWAI}, None, "script", "trip.py", "crewai"),
        ({"trip.py": CREWAI + "crew.kickoff()", "tools.py": CREWAI}, None, "script", "trip.py", "crewai"),
        ({"main.py": "from crewtui import Crew\n"}, None, "script", "main.py", "builtin"),
        ({"a.py": "import crewtui\nimport b\n", "b.py": CREWAI}, "a.py", "script", "a.py", "crewai"),
        (PACKAGE, "shop.main:run", "function", "shop.main:run", "crewai"),
        (PACKAGE, None, "script", "src/shop/main.py", "crewai"),
        (PACKAGE | pyproject({"train": "train", "run_crew": "run"}), None, "function", "shop.main:run", "crewai"),
        (PACKAGE | pyproject({"shop": "run"}), "pyproject.toml", "function", "shop.main:run", "crewai"),
        (PACKAGE | pyproject({"run_crew": "run"}), "src/shop/crew.py", "function", "shop.main:run", "crewai"),
        (
            PACKAGE | pyproject({"run_crew": "run", "kickoff": "go"}, 'type = "flow"'),
            None,
            "function",
            "shop.main:go",
            "crewai",
        ),
        ({"src/shop/main/__init__.py": CREWAI} | pyproject({"till": "a"}), None, "function", "shop.main:a", "crewai"),
        ({"trip/crew.py": "crew.kickoff()", "tests/t.py": "crew.kickoff()"}, None, "script", "trip/crew.py", "crewai"),
        ({"trip/crew.py": "crew.kickoff()", "trip/main.py": CREWAI}, None, "script", "trip/main.py", "crewai"),
        ({"crew.jsonc": "{}"}, None, "jsonc", "crew.jsonc", "crewai"),
        ({"crew.json": "{}"}, "crew.json", "jsonc", "crew.json", "crewai"),
        ({"f.yaml": ""} | pyproject({}, 'type = "flow"\ndefinition = "f.yaml"'), None, "jsonc", "f.yaml", "crewai"),
        ({"crew.yaml": "agents:", "main.py": CREWAI}, None, "crew_file", "crew.yaml", "builtin"),
        ({"crew.yaml": "retries: 3", "main.py": CREWAI}, None, "script", "main.py", "crewai"),
        ({"agents.yaml": "", "tasks.yaml": ""}, None, "crew_file", "tasks.yaml", "builtin"),
        (PAIR, None, "crew_file", "config/tasks.yaml", "builtin"),
        (PAIR, "config/agents.yaml", "crew_file", "config/tasks.yaml", "builtin"),
        (PAIR | {"main.py": CREWAI}, None, "script", "main.py", "crewai"),
        (
            PACKAGE | pyproject({"run_crew": "run"}) | {f"src/shop/{name}": "" for name in PAIR},
            "src/shop/config",
            "function",
            "shop.main:run",
            "crewai",
        ),
        (AGENT_PROJECT, None, "jsonc", "pyproject.toml", "crewai"),
        (AGENT_PROJECT, "agent.json", "jsonc", "pyproject.toml", "crewai"),
        (
            {"main.py": "import os\nos.system('python trip/a.py')", "trip/a.py": "crew.kickoff()"},
            None,
            "script",
            "main.py",
            "crewai",
        ),
    ],
)
def test_the_target_and_its_engine_come_from_the_project(project, files, given, kind, path, engine):
    for name, text in files.items():
        project.write(name, text)
    target = find_target(given)
    assert (target.kind, target.path, target.engine, target.folder) == (kind, path, engine, str(project.folder))


def test_a_script_elsewhere_runs_from_the_root_of_its_own_project(project, monkeypatch, tmp_path):
    for name, text in (PACKAGE | pyproject({}) | {"src/shop/main.py": "crew.kickoff()\n"}).items():
        project.write(name, text)
    monkeypatch.chdir(tmp_path)
    target = find_target("project/src/shop/main.py")
    assert (target.path, target.folder) == ("src/shop/main.py", str(project.folder))


@pytest.mark.parametrize("above", [{}, {"main.py": "print('Hello')", "pyproject.toml": "[project]\nname = 'top'"}])
def test_a_project_one_folder_down_runs_there_with_the_env_above_it(project, above):
    for name, text in (PACKAGE | pyproject({"run_crew": "run"})).items():
        project.write(f"app/{name}", text)
    for name, text in (above | {".env": "CITY=York"}).items():
        project.write(name, text)
    target = find_target(None)
    assert (target.path, target.folder) == ("shop.main:run", str(project.folder / "app"))
    assert environment(target)["CITY"] == "York"
    project.write("other/crew.jsonc", "{}")
    with pytest.raises(DebuggerError, match="Name one: app, other"):
        find_target(None)


def test_several_programs_are_listed_rather_than_guessed_between(project):
    for name in ("one.py", "two.py"):
        project.write(name, "crew.kickoff()\n")
    with pytest.raises(DebuggerError, match=r"one\.py, two\.py"):
        find_target(None)


def test_the_interpreter_is_the_named_one_then_the_projects_then_the_active_one(project, monkeypatch):
    project.write(".git/HEAD", "")
    project.write("examples/trip/main.py", CREWAI)
    monkeypatch.chdir("examples/trip")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(project.folder / "active"))
    for folder in ("active", ".venv", "examples/trip/.venv"):
        python = add_environment(project, folder)
        assert interpreter(find_target(None)) == str(python)
    assert Path(interpreter(find_target(None, python=sys.executable))) == Path(sys.executable)


def test_the_shell_beats_dot_env_except_for_a_json_crew(project, monkeypatch):
    monkeypatch.setenv("CITY", "Leeds")
    project.write(".env", "CITY=York\nSHOP=Bettys\n")
    for name, city in (("main.py", "Leeds"), ("crew.jsonc", "York")):
        project.write(name, "")
        variables = environment(find_target(name))
        assert (variables["CITY"], variables["SHOP"]) == (city, "Bettys")


def test_dot_env_means_what_it_means_to_python_dotenv(project, monkeypatch):
    for name, text in (PACKAGE | pyproject({"run_crew": "run"})).items():
        project.write(name, text)
    project.write(".env", "DB=farther")
    project.write("src/shop/.env", "STAGE=prod\nexport DB=db.${STAGE} # where\nBARE\nCITY=York\n")
    monkeypatch.setenv("STAGE", "test")
    variables = environment(find_target(None))
    assert (variables["DB"], variables["CITY"], "BARE" in variables) == ("db.test", "York", False)

    project.write("src/shop/.env.local", "CITY=Leeds")
    assert environment(find_target(None))["CITY"] == "York"
    project.replace("src/shop/main.py", "\n", "\nload_dotenv('src/shop/.env.local')\nload_dotenv()\n")
    assert "CITY" not in environment(find_target(None))

    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")
    assert "DB" not in environment(find_target(None))
