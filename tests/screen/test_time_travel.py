import sys

from crewtui.debugger.session import Changes

from ..support.crews import write_crew
from ..support.project import agent, code, eventually, task
from ..support.screen import opened
from ..support.systems import script
from .test_stepping import live_calls


async def replace_text(screen, old, new):
    area = screen.app.screen.area
    assert old in area.text
    area.text = area.text.replace(old, new)
    await screen.redraw()


async def test_editing_a_context_changes_what_follows(release_notes, look):
    async with opened() as screen:
        await screen.press("n", "e")
        await replace_text(screen, "Changed: --out is renamed to --output.", "That is all.")
        await look(screen, "editor", light=True, wide=False)
        await screen.press("ctrl+s")
        await look(screen, "edited", wide=False)
        await screen.press("n")
        assert screen.session.run.find_task("assess").span.result["raw"] == "Nothing breaks."
        assert screen.session.run.id == 1


async def test_invalid_json_is_reported_and_the_text_is_kept(release_notes, look):
    async with opened(breakpoints=["tool"]) as screen:
        await screen.press("c", "e")
        await replace_text(screen, '"2.4"', '"2.3')
        await screen.press("ctrl+s")
        assert "not valid JSON at line 2" in screen.text
        await look(screen, "invalid", wide=False)
        await screen.press("escape")
        await replace_text(screen, '"2.3', '"2.3"')
        await screen.press("ctrl+s", "s")
        assert "filter reports by team" in screen.text


async def test_an_edit_in_the_past_forks_and_can_be_compared_and_dropped(release_notes, look):
    async with opened() as screen:
        await screen.press("c", "k", "k", "e")
        await replace_text(screen, screen.app.screen.area.text, "Nothing breaks.")
        await screen.press("ctrl+s")
        assert "paused after assess" in screen.lines[0] and "run 2 from 1" in screen.lines[0]
        await look(screen, "fork")
        await screen.press("c")
        assert live_calls(screen) == ["draft", "announce"]
        await screen.press("k", "4")
        await look(screen, "diff-tab", wide=False)
        await screen.press("D")
        assert "The first difference is in assess" in screen.text
        await look(screen, "diff", light=True, wide=False)
        await screen.press("escape", "U")
        await look(screen, "edits", wide=False)
        await screen.press("enter", "c")
        assert live_calls(screen) == [] and screen.session.run.plan.edits == ()
        await screen.press("H")
        await look(screen, "runs")
        await screen.press("up", "enter")
        assert "run 2 from 1" in screen.lines[0]


async def test_reload_reuses_what_is_unchanged_and_survives_a_broken_file(release_notes, look):
    async with opened() as screen:
        await screen.press("n", "n", "n")
        release_notes.replace("crew.yaml", "agent: writer\n    markdown", "agent: wrtier\n    markdown")
        screen.app.watch_sources()
        await look(screen, "changed", wide=False)
        await screen.press("R")
        assert "paused before announce" in screen.lines[0] and screen.session.run.id == 1
        await look(screen, "broken", wide=False)
        release_notes.replace("crew.yaml", "wrtier", "writer")
        release_notes.replace("crew.yaml", "breaking changes first", "breaking changes at the top")
        await screen.press("R")
        assert "paused before announce" in screen.lines[0] and live_calls(screen) == ["draft"]
        await look(screen, "reloaded", wide=False)


async def test_a_killed_run_is_offered_and_resumed(release_notes, look):
    release_notes.replace("crew.yaml", "    markdown: true", "    callback: {python: hang.hang}")
    release_notes.write("hang.py", "import os, time\ndef hang(_):\n    os.mkdir('hung')\n    time.sleep(600)")
    process = release_notes.spawn("run")
    eventually((release_notes.folder / "hung").exists)
    process.kill()
    process.communicate()
    async with opened() as screen:
        await look(screen, "offer", wide=False)
        await screen.press("enter")
        assert "paused before callback hang" in screen.lines[0] and live_calls(screen) == []
        await look(screen, "resumed", wide=False)


async def test_a_failed_call_pauses_and_can_be_answered_or_sent_elsewhere(release_notes, look):
    release_notes.write("down.yaml", [{"error": "HTTP 503: the server is overloaded"}])
    async with opened(changes=Changes(model="script/down.yaml")) as screen:
        await screen.press("c")
        await look(screen, "failed", wide=False)
        await screen.press("enter")
        assert screen.session.call_failed and len(screen.session.stop.span.info["notes"]) == 1
        await screen.press("e")
        await screen.type("CSV export")
        await screen.press("ctrl+s", "c", "down", "down", "enter")
        await screen.type("script/replies.yaml")
        await look(screen, "other-model", wide=False)
        await screen.press("enter")
        results = [entry.span.result["raw"] for entry in screen.session.run.tasks[:2]]
        assert results == ["CSV export", "Nothing breaks."]
        await screen.press("end", "enter")
        assert "failed" in screen.lines[0] and "overloaded" in screen.text


async def test_the_screen_shows_a_rejection_and_where_a_replaced_file_went(project, look):
    write_crew(project, [task("draft", "w", guardrail=code("checks.brief"), output_file="out.md")], [], name="memo")
    project.write("checks.py", "verdicts = iter([False, True])\ndef brief(output): return next(verdicts), 'Shorter.'")
    project.write("out.md", "Mine.")
    async with opened() as screen:
        await screen.press("c")
        assert "rejected" in screen.text and ".crewtui/overwritten" in screen.text
        await look(screen, "replaced", wide=False)


async def test_the_screen_asks_before_repeating_a_tool(project, look):
    project.write("tools.py", "def send(text: str):\n    print(text, file=open('calls.log', 'a'))\n    return 'sent'")
    agents = {"clerk": agent("Clerk", tools=[code("tools.send")])}
    project.write("crew.yaml", {"name": "mail", "agents": agents, "tasks": [task("notify", "clerk")]})
    call = {"name": "send", "arguments": {"text": "Your order ships on Monday."}}
    project.write("replies.yaml", [{"when": "sent", "text": "Done."}, {"tool_calls": [call]}])
    async with opened() as screen:
        await screen.press("c")
        project.replace("replies.yaml", "Monday", "Friday")
        await screen.press("R")
        await look(screen, "repeat", wide=False)
        await screen.press("enter")
        assert "finished" in screen.lines[0] and project.take() == ["Your order ships on Monday."]
        assert not (project.folder / "crewtui.toml").exists()


async def test_a_stale_edit_is_put_to_the_user(release_notes, look):
    async with opened() as screen:
        await screen.press("n", "e")
        await replace_text(screen, "CSV", "PDF")
        await screen.press("ctrl+s", "c")
        release_notes.replace("crew.yaml", "Decide whether", "Say whether")
        await screen.press("R")
        await look(screen, "stale", wide=False)
        await screen.press("down", "enter")
        assert "PDF" in screen.session.run.find_task("assess").span.request["context"][0]["text"]


async def test_a_missing_input_and_a_persons_feedback_are_asked_for(release_notes, look):
    release_notes.replace("crew.yaml", 'inputs:\n  version: "2.4"\n', "")
    release_notes.replace("crew.yaml", "    markdown: true", "    human_input: true")
    async with opened() as screen:
        await screen.type("2.4")
        await look(screen, "input", wide=False)
        await screen.press("enter", "c")
        await look(screen, "feedback", wide=False)
        await screen.press("enter")
        assert "finished" in screen.lines[0]


async def test_the_editor_opens_at_the_definition_and_edits_a_form(release_notes, monkeypatch):
    release_notes.write("editor.py", "import sys\nprint(sys.argv[1], file=open(sys.argv[2], 'a'))")
    monkeypatch.setenv("VISUAL", f"{sys.executable} editor.py")
    line = release_notes.read("crew.yaml").splitlines().index("  - name: assess") + 1
    async with opened() as screen:
        await screen.press("n", "e", "ctrl+o", "ctrl+s")
        assert screen.session.stop.span.request["context"][0]["text"].endswith("--output.+1")
        await screen.press("E")
        assert release_notes.read("crew.yaml").endswith(f"+{line}\n")
        assert "crew.yaml changed" in screen.text


async def test_an_editor_that_fails_changes_nothing(release_notes, monkeypatch):
    editor = script(release_notes, "edit", "import sys; print('Mine.', file=open(sys.argv[-1], 'w')); sys.exit(1)")
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(release_notes.folder))
    monkeypatch.setenv("VISUAL", f"~/{editor.name}")
    async with opened() as screen:
        await screen.press("n", "e", "ctrl+o")
        assert "exited with code 1" in screen.text and "Mine." not in screen.text
        await screen.press("ctrl+s")
        assert screen.session.run.plan.edits == ()


async def test_a_reload_asks_before_it_ends_a_hanging_tool(release_notes, look):
    release_notes.replace("tools.py", "    lines =", "    __import__('time').sleep(600)\n    lines =")
    async with opened() as screen:
        await screen.press("c", wait=False)
        await screen.until(lambda: [span.kind for span in screen.session.state.in_flight] == ["tool"])
        await screen.press("R", wait=False)
        await look(screen, "confirm", wide=False)
        await screen.press("enter")
        assert "paused before tool read_commits" in screen.lines[0] and live_calls(screen) == []
