from ..support.screen import opened


def live_calls(screen):
    return [span.task.name for span in screen.session.run.spans if span.kind == "model" and span.source == "live"]


async def test_next_break_skip_and_replay(release_notes, look):
    async with opened() as screen:
        assert "paused before collect" in screen.lines[0] and "scripted" in screen.lines[0]
        assert live_calls(screen) == []
        await look(screen, "first")

        await screen.press("n")
        assert live_calls(screen) == ["collect", "collect"]
        await look(screen, "next", wide=False)

        await screen.press("j", "b", "j", "x", "c")
        assert "paused before draft" in screen.lines[0]
        await look(screen, "breakpoint-and-skip", wide=False)

        await screen.press("c")
        assert "finished" in screen.lines[0] and "announce" not in live_calls(screen)
        await look(screen, "finished")

        await screen.press("r")
        assert "paused before draft" in screen.lines[0] and live_calls(screen) == []
        await look(screen, "replay", wide=False)


async def test_step_into_shows_the_prompt_before_it_is_sent(release_notes, look):
    async with opened() as screen:
        await screen.press("n", "s")
        assert "paused before model script/replies.yaml" in screen.lines[0]
        assert "‹context from collect›" in screen.text
        await look(screen, "prompt", light=True, wide=False)
        await screen.press("o")
        assert "paused after assess" in screen.lines[0]


async def test_async_and_conditional_tasks(incident_review, look):
    async with opened() as screen:
        await screen.press("n")
        assert "paused before deploys" in screen.lines[0] and set(live_calls(screen)) == {"errors"}
        await screen.press("n")
        await look(screen, "joined", wide=False)


async def test_history_shows_that_moment_and_costs_nothing(release_notes, look):
    async with opened() as screen:
        await screen.press("c", *"," * 8)
        assert "history" in screen.lines[0] and screen.app.view.at.span.task.name == "draft"
        assert "Version 2.4 is out" not in screen.text
        await look(screen, "history", wide=False)
        await screen.press(*"." * 8)
        assert "finished" in screen.lines[0] and screen.session.run.id == 1


async def test_breakpoints_are_kept_between_launches(release_notes, look):
    async with opened() as screen:
        await screen.press("B")
        await screen.type("tool:read_commits after if 'CSV' in result")
        await screen.press("enter")
        await screen.type("model if tokns > 1")
        assert "there is no `tokns` here" in screen.text
        await look(screen, "dialog", wide=False)
    async with opened() as screen:
        await screen.press("c")
        assert "paused after tool read_commits" in screen.lines[0]
        await screen.press("B")
        assert "1 hit" in screen.text
        await screen.press("delete", "escape")
        assert list(screen.session.breakpoints) == []


async def test_a_budget_pauses_the_screen(release_notes, look):
    async with opened(max_tokens=200) as screen:
        await screen.press("c")
        assert len(live_calls(screen)) == 3 and screen.session.stop.span.started is None
        await look(screen, "limit", wide=False)
        await screen.press("down", "enter")
        assert "finished" in screen.lines[0]


async def test_replies_stream_in_and_quitting_asks_while_a_call_is_in_flight(release_notes):
    release_notes.write("replies.yaml", [{"text": "word " * 2000, "seconds": 200}])
    async with opened() as screen:
        await screen.press("n", wait=False)
        await screen.until(lambda: "word word" in screen.text)
        assert "running" in screen.lines[0]
        await screen.press("p", "q", wait=False)
        assert "1 call in flight" in screen.text
        await screen.pilot.press("enter")
    assert screen.session.run.status == "stopped"
