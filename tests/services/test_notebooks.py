"""A notebook as a target. The tests' own environment has no IPython."""

import pytest

from ..recorder.support import add_crew
from .support import write_notebook

KICKOFF = "from kit import crew\nresult = crew().kickoff({'topic': topic})"


def test_magics_escapes_and_await(project, monkeypatch):
    add_crew(project)
    monkeypatch.setenv("COLAB_NOTE", "from colab")
    monkeypatch.setenv("WIRE_API_KEY", "w1re-Key-0815")
    write_notebook(
        project,
        "story.ipynb",
        "md:# Stories",
        "!pip install crewai==0.28.8 \\\n  crewai_tools\n%pip install it's\npip install more\n%matplotlib inline",
        "%%writefile words.py\nFIRST = 'tides'",
        """
        import asyncio, os, sys
        from IPython.display import Markdown
        from google.colab import userdata
        from words import FIRST
        %env SECOND=winds
        os?
        import getpass
        assert getpass.getpass("Enter your Wire API key: ") == os.environ["WIRE_API_KEY"]
        for count in [3]:
            lines = !"{sys.executable}" -c "print({count} + $count)"
        prompt = '''
        % stays
        !stays'''
        %time rest = (7
            % 4)
        await asyncio.sleep(0)
        topic = f"{FIRST} {os.environ['SECOND']} {lines} {prompt.split()} {rest} {userdata.get('COLAB_NOTE')}"
        """,
        f"%%time\n{KICKOFF}",
        "Markdown(f'shown: {result.raw}')",
    )
    outcome = project.cli("run")  # the folder's only program
    assert outcome.out == "A fine line.\n" and "shown: A fine line." in outcome.err
    assert outcome.err.count("is left out, so that your environment stays as it is") == 3
    assert project.json("runs")[0]["inputs"] == {"topic": "tides winds ['6'] ['%', 'stays', '!stays'] 3 from colab"}
    assert project.json("replay", "--offline")["model_calls"] == {"live": 0, "reused": 1}


def test_errors_name_the_cell_and_the_line(project):
    add_crew(project)
    write_notebook(project, "a.ipynb", "md:Title", "topic = 'x'", KICKOFF, "%time x = 1\ndef broken(:\n    pass")
    for command in ("run", "check"):
        outcome = project.cli(command, "a.ipynb", code=None)
        assert outcome.code and "a.ipynb:cell 4:2: invalid syntax" in outcome.err + outcome.out
    assert project.json("runs") == []

    write_notebook(project, "a.ipynb", "md:Title", "%env A=b\ntopic = 1 / 0", KICKOFF)
    for command in ("run", "check"):
        outcome = project.cli(command, "a.ipynb", code=None)
        assert outcome.code and "a.ipynb:cell 2:2" in (said := outcome.err + outcome.out) and "ZeroDivision" in said


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"cells": [\n<<<<<<< HEAD', "a.ipynb:2: this is not a notebook's JSON"),
        ("[]", "a.ipynb: it has no list of cells"),
        ('{"cells": [{"cell_type": "code", "source": 3}]}', "a.ipynb: it has no list of cells"),
        ('{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "a.ipynb: its language is R"),
    ],
)
def test_a_file_that_is_no_notebook_is_refused(project, content, complaint):
    project.write("a.ipynb", content)
    assert complaint in project.cli("run", "a.ipynb", code=2).err
