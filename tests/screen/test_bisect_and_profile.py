from crewtui.debugger.session import Changes

from ..support.screen import opened


async def test_bisect_says_its_cost_and_shows_the_bad_answer_beside_a_good_one(project, look):
    project.copy_sample("expense_claims")
    async with opened(changes=Changes({"claim": "C-103"})) as screen:
        await screen.press("c", "I")
        await screen.type('"300.00" in result')
        await look(screen, "bisect-form", wide=False)
        await screen.press("tab", "x", "enter")
        assert "x is not an amount in dollars" in screen.text
        await screen.press("backspace", "enter")
        await screen.until(lambda: getattr(screen.app.screen, "is_over", False))
        await look(screen, "bisect-found")
        await screen.press("enter")
        assert screen.app.view.span.detail.place == "convert#1/model#2"

        await screen.press("I")
        await screen.type('"300.00" in result')
        await screen.press("enter")
        await screen.until(lambda: getattr(screen.app.screen, "is_over", False))
        assert "0 live model calls" in screen.text
        await screen.press("o")
        assert "250.00" in screen.app.view.span.result["message"]["content"]
        await screen.press("P")
        assert "$0.0092 since launch" in screen.text


async def test_the_profile_says_why_research_cost_most(solar, look):
    async with opened(run=1) as screen:
        await screen.press("P")
        await look(screen, "profile")
        await screen.press("down", "enter")
        assert (screen.app.view.span.task.name, screen.app.view.tab) == ("research", "Prompt")
