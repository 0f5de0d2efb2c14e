"""Reading and editing the sample Flow, whose prompts and answers are as long as real ones."""

from ..support.screen import NARROW, WIDE, opened
from .test_time_travel import replace_text

TASKS = "src/solar_quote/crews/survey/config/tasks.yaml"


async def test_the_text_gets_the_room(solar, look):
    async with opened(run=1) as screen:
        await screen.press("G", "3")
        await look(screen, "answer")
        for size, (columns, rows) in {WIDE: (85, 20), NARROW: (45, 16)}.items():
            await screen.resize(size)
            room = screen.app.main.inspector.size
            assert room.width >= columns and room.height >= rows
            assert all(title in screen.text for title in ("Tasks", "Agents", "Context"))


async def test_a_long_prompt_is_an_outline(solar, look):
    async with opened(run=1) as screen:
        await screen.press("g", "2")
        assert "call 6 of 6" in screen.text and "server_py" not in screen.text
        assert "read_page tariffs/" in screen.text and "tool library.read_page" in screen.text
        await look(screen, "outline", light=True)

        await screen.press(*"]]]", "enter")
        assert "than misquote it" in screen.text
        await screen.press(*"]" * 8, "enter")
        await look(screen, "page")
        await screen.press("[", "[", "O")
        await look(screen, "whole")
        await screen.press("O")
        row = next(number for number, line in enumerate(screen.lines) if "▸ goal" in line)
        await screen.pilot.click(offset=(60, row))
        assert "is bought and sold for" in screen.text


async def test_a_match_opens_its_section(solar):
    async with opened(run=1) as screen:
        await screen.press("/")
        await screen.type("closed to new customers")
        await screen.press("enter", "g", "2")
        assert "closed to new" in screen.text.replace("\n", " ")


async def test_the_editor_says_which_call_it_has(release_notes, look):
    async with opened() as screen:
        await screen.press("c", "g", "tab", "down", "2", "e")
        assert "Call 1 of 2 in collect" in screen.text
        await look(screen, "call")


async def test_a_field_is_saved_and_its_effect_compared(solar, look):
    before = solar.read(TASKS)
    async with opened(run=1) as screen:
        await screen.press("G", "F")
        assert screen.text.count("proposal.py:") == 5
        await screen.press("escape", "g", "F")
        await look(screen, "fields")
        await screen.press("enter")
        await screen.type(" Check the footnotes.")
        await look(screen, "editor")

        await screen.press("ctrl+s")

        assert solar.read(TASKS) == before.replace("business there.", "business there. Check\n    the footnotes.")
        assert "finished" in screen.lines[0] and "u undoes that" in screen.text
        await screen.resize(NARROW)
        await screen.press("g", "down", "down", "4", "]", "]")
        assert "£23,119 → £17,527" in screen.text
        await look(screen, "rewritten", light=True)
        await screen.press("u", wait=False)
        assert solar.read(TASKS) == before


async def test_a_field_that_cannot_be_edited_says_why(supplier_quotes):
    async with opened() as screen:
        await screen.press("F", "G", "enter")
        assert "not written" in screen.text and "Edit a field" in screen.text


async def test_an_edit_that_no_longer_applies_is_pointed_out(release_notes, look):
    async with opened() as screen:
        await screen.press("n", "s", "e")
        await replace_text(screen, "breaks existing users", "breaks a script")
        await screen.press("ctrl+s", "c")
        release_notes.replace("crew.yaml", "Decide whether", "Say whether")
        await screen.press("R")
        await look(screen, "patch")
        await screen.press("down", "enter")
        prompt = screen.session.run.find_task("assess").span.children[0].request["messages"][1]["content"]
        assert "Say whether any of these changes breaks a script." in prompt

        release_notes.replace("crew.yaml", "Say whether any of these changes breaks existing users.", "Weigh it up!")
        await screen.press("R")
        assert "Apply it anyway" not in screen.text
        await look(screen, "gone")
