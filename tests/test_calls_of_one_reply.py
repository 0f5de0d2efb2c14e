"""An unattended replay announces the calls of one reply together."""

from .support.crews import LOOKUP, SEND, call, write_crew
from .support.project import task


def test_the_calls_around_one_that_must_ask_are_made_once_and_their_results_keep_their_order(project):
    calls = [call("lookup", term="a"), call("send", text="hello"), call("lookup", term="b")]
    write_crew(project, [task("one", "w")], [{"unless": "entry for", "tool_calls": calls}], [LOOKUP, SEND])

    def tools():
        return [(span["source"], span["result"]) for span in project.json("show")["spans"] if span["kind"] == "tool"]

    project.cli("run")
    assert sorted(project.take()) == ["lookup a", "lookup b", "send hello"]
    project.cli("replay", "--offline")
    assert tools() == [("reused", "entry for a"), ("reused", "mail delivered"), ("reused", "entry for b")]

    project.replace("tools.py", '"entry"', '"page"')
    project.replace("replies.yaml", "entry for", "page for")
    project.replace("replies.yaml", "hello", "goodbye")
    project.cli("replay", code=3)
    assert project.take() == ["lookup a"]
    assert tools()[0] == ("live", "page for a")

    project.cli("replay", "--tools", "rerun")
    assert sorted(project.take()) == ["lookup b", "send goodbye"]
    assert tools() == [("reused", "page for a"), ("live", "mail delivered"), ("live", "page for b")]
