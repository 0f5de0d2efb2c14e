import re

import pytest
from textual import events

from crewtui.runs.errors import DebuggerError

from ..support.crews import SEND, call, write_crew
from ..support.project import agent, code, task
from ..support.screen import NARROW, opened

HOSTILE = {
    "markup": "[/bold] [@click=app.quit]x[/] list[int] [red] [type=missing, input_value={}] [$x] \\",
    "escapes": "\x1b[2J\x1b]52;c;aGk=\x1b\\ \x9b31m \x07 \u202e",
    "surrogate": "half \ud83d of a pair",
    "cjk": "漢字とかな 한글",
    "markdown": "# <script>alert(1)</script>\n\n**&#x202e; &#27;[2J** [link](javascript:x)",
    "long": "x" * 5_000_000,
}


@pytest.mark.parametrize("kind", HOSTILE)
async def test_outside_text_stays_text(project, server, kind):
    """A tool stands in for the model here, since YAML can't hold some of these; test_commands uses a server."""
    text = HOSTILE[kind]
    literal = "('x' * 5_000_000)" if kind == "long" else ascii(text)
    project.write(
        "tools.py",
        f"def keep(output):\n    print({literal}[:999].encode(errors='replace').decode())\n    return True, {literal}",
    )
    name = HOSTILE["markup"] + HOSTILE["cjk"] + "\x1b[2J"
    tasks = [task(name, "a", guardrail=code("tools.keep")), task("second", "a")]
    project.write("crew.yaml", {"name": name, "agents": {"a": agent(name)}, "tasks": tasks})
    project.write("replies.yaml", [{"text": "fine"}])
    async with opened() as screen:
        seen = []
        for keys in (
            ["n"],
            ["s"],
            ["c", "k"],
            ["5"],
            ["3", "e"],
            ["escape", "H"],
            ["escape", "b", "B"],
            ["escape", "/", "x"],
        ):
            await screen.press(*keys)
            seen.append(screen.text)
        everything = "\n".join(seen)
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]", everything)
        shown = {"markup": "list[int] [red]", "escapes": "␛[2J␛]52", "surrogate": "half \ufffd of", "cjk": text}
        shown |= {"markdown": "<script>alert(1)</script>", "long": "x" * 40}
        assert shown[kind] in seen[0] and shown[kind] in seen[2]


async def test_help_follows_the_focus(release_notes, look):
    async with opened() as screen:
        await screen.press("?")
        assert "run at once" in screen.text
        await look(screen, "help", wide=False)
        await screen.press("escape", "tab", "?")
        assert "folds a row" in screen.text


async def test_agents_waterfall_and_log(release_notes, look):
    release_notes.replace("tools.py", "    lines =", "    print('reading', version)\n    lines =")
    async with opened() as screen:
        await screen.press("c", "shift+tab")
        await look(screen, "agent")
        await screen.press("tab", "tab", "home", "right", "z")
        await look(screen, "waterfall", light=True, wide=False)
        await screen.press("z", "5")
        await screen.until(lambda: "reading 2.4" in screen.text)
        await look(screen, "log", wide=False)


async def test_find_goes_to_the_match_and_copy_takes_it(release_notes, look):
    async with opened() as screen:
        await screen.press("c", "/")
        await screen.type("the LINTER")
        await screen.until(lambda: not screen.app.workers)
        await look(screen, "find", wide=False)
        await screen.press("enter", "y")
        assert screen.app.view.span.label == "tool read_commits"
        assert "chore: bump the linter" in screen.app.clipboard


async def test_samples_stand_side_by_side_and_one_is_adopted(release_notes, look):
    release_notes.write("terse.yaml", [{"text": "Nothing breaks."}])
    async with opened() as screen:
        await screen.press("c", "k", "k", "S", "1", "tab")
        await screen.type("script/replies.yaml script/terse.yaml")
        await screen.press("tab")
        await screen.type("'Upgrade' in result")
        await look(screen, "form", light=True, wide=False)
        await screen.press("enter")
        await screen.until(lambda: screen.text.count("of 1 passed") == 2)
        assert "✓ passed" in screen.text and "✗ failed" in screen.text
        for attempt in screen.app.screen.sampling.attempts:
            attempt.span.started, attempt.span.ended = 0, 0.5  # these ran on the real clock
        screen.app.screen._shown.clear()
        screen.app.screen._show_ended()
        await look(screen, "samples", light=True, wide=False)
        await screen.press("right", "enter", "c")
        assert (
            screen.session.run.tasks[-1].span.result["raw"]
            == "Version 2.4 is out, with CSV export and correct time zones."
        )


async def test_find_sees_what_the_run_has_done_since_it_opened(release_notes):
    async with opened() as screen:
        await screen.press("slash")
        screen.session.resume()
        await screen.settle()
        await screen.type("time zone")
        await screen.until(lambda: "announce ›" in screen.text)


async def test_samples_ask_before_they_multiply_a_write(project, look):
    rules = [{"unless": "mail delivered", "tool_calls": [call("send", text="Hello")]}]
    write_crew(project, [task("notify", "w")], rules, [SEND], name="mail")
    async with opened() as screen:
        await screen.press("c", "S", "1", "enter")
        await screen.until(lambda: "in the samples?" in screen.text)
        await look(screen, "question", wide=False)
        await screen.press("enter")
        await screen.until(lambda: "1 distinct answer" in screen.text)
        assert project.take() == ["send Hello"]


async def test_the_mouse_selects_rows_tabs_keys_and_text(release_notes):
    async with opened() as screen:
        pilot, main = screen.pilot, screen.app.main
        await pilot.click(main.keys, offset=(screen.lines[-1].index("continue"), 0))
        await screen.settle()
        await pilot.click(main.tasks, offset=(6, 2))
        await pilot.click(offset=(screen.lines[1].index("Context"), 1))
        await screen.settle()
        assert (screen.app.view.task.name, screen.app.view.tab) == ("assess", "Context")
        y = next(y for y, line in enumerate(screen.lines) if "exported as CSV" in line)
        x = screen.lines[y].index("exported")
        await pilot.mouse_down(offset=(x, y))
        await pilot.hover(offset=(x + 14, y))
        await pilot.mouse_up(offset=(x + 14, y))
        await screen.press("w")
        assert "Where exported as CSV came from" in screen.text


async def test_the_palette_runs_actions(release_notes, look):
    async with opened() as screen:
        await screen.press("ctrl+p")
        await look(screen, "palette", wide=False)
        await screen.type("Continue")
        await screen.until(lambda: "Continue" in screen.text.partition("Continue")[2])
        await screen.press("enter")
        await screen.until(lambda: "finished" in screen.lines[0])


async def test_keys_can_be_rebound_and_the_theme_is_remembered(release_notes):
    release_notes.write("../config/crewtui/config.toml", '# mine\n[keys]\nnext = "a"\n')
    async with opened(NARROW) as screen:
        await screen.press("n", "a", "T")
        assert "paused before assess" in screen.lines[0] and "a next" in screen.lines[-1]
    assert "# mine" in release_notes.read("../config/crewtui/config.toml")
    async with opened() as screen:
        assert screen.app.theme == "crewtui-light"
        for theme in screen.app.available_themes:
            screen.app.theme = theme
            await screen.redraw()
            assert "collect" in screen.text


async def test_a_bad_setting_is_named(release_notes):
    release_notes.write("../config/crewtui/config.toml", '[keys]\nnxet = "a"\n')
    with pytest.raises(DebuggerError, match="Did you mean 'next'"):
        async with opened():
            pass


async def test_a_recording_opens_without_running_its_code(release_notes):
    release_notes.cli("run")
    release_notes.cli("export", "-o", "notes.crewrun")
    release_notes.write("tools.py", "open('calls.log', 'a').write('imported')")
    async with opened(run="notes.crewrun") as screen:
        await screen.press(",", ",", "escape", "k")
        assert "finished" in screen.lines[0] and "Breaking" in screen.text
        assert screen.session.state.launches == 0 and release_notes.take() == []


async def test_a_crash_report_has_no_key(release_notes, server, monkeypatch, capsys):
    def crash(app):
        api_key = server.env["OPENAI_API_KEY"]
        raise RuntimeError(f"refused {api_key}")

    monkeypatch.setattr("crewtui.tui.actions.looking.zoom", crash)
    with pytest.raises(RuntimeError):
        async with opened() as screen:
            await screen.pilot.press("z")
    report = capsys.readouterr().err
    assert "refused [redacted]" in report and server.env["OPENAI_API_KEY"] not in report


async def test_the_wheel_scrolls_a_long_text(release_notes):
    async with opened(NARROW) as screen:
        await screen.press("s")
        inspector = screen.app.main.inspector
        await screen.pilot._post_mouse_events([events.MouseScrollDown], inspector, (5, 5))
        await screen.until(lambda: inspector.scroll_offset.y > 0)
        assert inspector.show_vertical_scrollbar and "script/replies.yaml" not in screen.lines[2]
