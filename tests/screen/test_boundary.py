"""Requests, file changes and stored state on screen, and the question about a write."""

from ..support.crews import SEND, call, write_crew
from ..support.project import code, task
from ..support.screen import opened
from ..support.shop import change_the_quote, shop


def timeline(screen):
    return [span.label for span in screen.app.main.timeline.items]


async def test_routine_requests_take_no_room_until_they_are_asked_for(project, look):
    shop(project)
    async with opened(target="main.py") as screen:
        assert "paused before quote" in screen.lines[0]
        await screen.press("c")
        assert "5 hidden · A shows" in screen.text and not any("example" in label for label in timeline(screen))
        await look(screen, "hidden", wide=False)
        await screen.press("A", "tab", "end", "up", "2")
        assert screen.app.view.span.label == "request POST mail.example/send"
        await look(screen, "request")
        pages = []
        for keys in (["3"], ["down"], ["2"], ["home"], ["3"]):
            await screen.press(*keys)
            pages.append(screen.text)
        wanted = ['"queued": true', "The file was changed.", "write a file", "load stored state", '"visits": 9041']
        assert [text in page for text, page in zip(wanted, pages, strict=True)] == [True] * 5

        await screen.press("A", "/")
        await screen.type("nilgiri")
        await screen.press("enter")
        assert [label for label in timeline(screen) if "example" in label] == ["request GET shop.example/prices"]
        assert screen.app.main.timeline.current is screen.app.view.span


async def test_one_dialog_settles_a_write_and_a_stand_in_is_marked(project, look):
    shop(project)
    async with opened(target="main.py") as screen:
        await screen.press("c")
        change_the_quote(project)
        await screen.press("R")
        assert timeline(screen)[-1] == "request POST mail.example/send"
        await screen.press("down", "down", "right", "right")
        await look(screen, "question", wide=False)
        await screen.press("enter")
        assert project.read("crewtui.toml").split() == ["[answers]", '"mail.example/send"', "=", '"stub"']
        assert "its request has changed" in screen.text and "stand-in" in screen.text
        await screen.press("tab", "end")
        await look(screen, "stand-in", wide=False)
        await screen.press("R")
        assert "finished" in screen.lines[0] and screen.app.screen is screen.app.main


async def test_an_address_can_be_declared_to_only_read(project):
    shop(project)
    async with opened(target="main.py") as screen:
        await screen.press("c")
        change_the_quote(project)
        await screen.press("R", "end", "enter")
        assert project.read("crewtui.toml").split() == ["[requests]", '"mail.example/send"', "=", '"reads"']
        assert "finished" in screen.lines[0]


async def test_a_tool_that_only_read_is_stopped_at_its_first_change_to_a_file(project):
    tool = "from pathlib import Path\ndef tidy(text: str):\n    return text and Path('a.txt').write_text(text)"
    write_crew(project, [task("one", "w")], [], [code("helpers.tidy"), SEND])
    project.write("helpers.py", tool)
    calls = [call("tidy", text=""), call("send", text="Hi")]
    project.write("replies.yaml", [{"unless": "mail delivered", "tool_calls": calls}, {"text": "Done."}])
    async with opened() as screen:
        await screen.press("c")
        project.replace("replies.yaml", "text: ''", "text: new")
        await screen.press("R")
        assert "tidy is about to write a.txt" in screen.text and "tidy only reads" in screen.text
        await screen.press("down", "enter")
        assert project.read("a.txt") == "new"
