"""The Flow's graph, its state and its routes, on the sample and on a Flow of 30 methods."""

from crewtui.tui.panels.flow import TRAVEL_SECONDS

from ..support.direct import Direct
from ..support.flows import CLAIMS, CLAIMS_CALLS, program
from ..support.screen import opened


async def test_the_graph_says_why_a_method_fired_or_did_not(solar, look):
    async with opened(run=1) as screen:
        assert "Grid Engineer" in screen.text
        await screen.press("f", "left", "left", "3")
        assert 'draft fired because review chose "revise".' in screen.text and "drafts  1 → 2" in screen.text
        await look(screen, "changed", light=True)
        await screen.press("enter")
        assert "draft fired because write_brief ended." in screen.text
        await screen.press("left", "left")
        assert 'refer did not fire: triage chose "commercial".' in screen.text
        await look(screen, "not-fired")
        await screen.press("home", "right", "3")
        assert '✓ "commercial"' in screen.text and "→ survey_site" in screen.text
        await screen.press("2")
        assert "the state that its code names" in screen.text
        await look(screen, "router")


async def test_why_goes_through_the_state_and_on_from_a_figure_that_was_worked_out(solar, look):
    async with opened(run=1) as screen:
        await screen.press("w")
        await screen.type("5.1 years")
        await screen.press("enter", "down", "down")
        assert "worked it out" in screen.text and "› why 15.0p" in screen.text
        await look(screen, "figures")
        await screen.press("enter")
        assert "The tool library.read_page returned it in research." in screen.text
        await screen.press("escape", "w")
        await screen.type("5.1 years")
        await screen.press("enter", "down", "enter")
        assert "write_brief sets state.brief" in screen.text
        await look(screen, "through-the-state")


async def test_a_live_flow_is_stepped_and_steered(solar, look):
    async with opened() as screen:
        assert "paused before flow read_enquiry" in screen.text
        await look(screen, "opened")
        await screen.press("n", "s")
        await screen.pass_time()
        await screen.press("d")
        await look(screen, "routes")
        await screen.press("down", "enter")
        assert 'You chose this route. Its own code chose "commercial".' in screen.text
        await screen.press("n", "n")
        assert 'refer fired because you chose "domestic" for triage.' in screen.text

        await screen.press("U", "enter")  # the edit has been used, so dropping it starts a new run
        await screen.press("n")
        await screen.pass_time()
        await screen.press("n")
        assert "paused before flow survey_site" in screen.text and screen.session.run.plan.edits == ()
        for frame in (1, 2):
            await screen.pass_time(TRAVEL_SECONDS / 3)
            assert "━●" in screen.text
            await look(screen, f"travelling-{frame}", at_rest=False)
        await screen.pass_time()
        assert "━●" not in screen.text and screen.app.main.flow._timer is None

        await screen.press("e")
        await look(screen, "fields")
        await screen.press("enter")
        editor = screen.app.screen.area
        editor.text = editor.text.replace("760", "500")
        await screen.press("ctrl+s")
        await look(screen, "edited")
        await screen.press("n")
        assert "roof of 500 square metres" in screen.session.run.find_task("size_system").span.request["description"]
    assert "in an edit of the state at survey_site" in solar.cli("why", "500", "--span", 25).out


async def test_a_flow_of_thirty_methods(project, look):
    Direct(project.folder).run(program(CLAIMS, CLAIMS_CALLS, total_home=lambda: {"total": 4820}))
    async with opened(run=1) as screen:
        await screen.press("f", "end", "up", "up")
        assert 'notify_reinsurer did not fire: audit_offer chose "rework" and then "pay".' in screen.text
        await look(screen, "thirty")
        await screen.press("z")
        await look(screen, "thirty-zoomed")
        assert all(method["name"] in screen.text for method in CLAIMS["methods"])
