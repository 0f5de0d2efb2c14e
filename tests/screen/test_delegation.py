import pytest

from ..support.project import SCRIPTED, agent, task
from ..support.screen import opened

TRADES = "Analyst Baker Cook Driver Editor Farmer Guide Host Judge Lawyer Mason Nurse Pilot Poet Tailor".split()  # noqa: SIM905


def team(project, size, calls, reason=None):
    roles = [*TRADES, *(f"Senior {trade}" for trade in TRADES)][:size]
    crew = {"name": "team", "process": "hierarchical", "manager_llm": SCRIPTED}
    project.write("crew.yaml", crew | {"agents": {role: agent(role) for role in roles}, "tasks": [task("plan")]})
    manager = {"agent": "Crew Manager"}
    first = manager | {"unless": "_to_coworker", "text": reason, "tool_calls": calls}
    project.write("replies.yaml", [first, manager | {"text": "All done."}, {"text": "Here is my part."}])


def delegate(coworker):
    return {
        "name": "delegate_work_to_coworker",
        "arguments": {"coworker": coworker, "task": "Draft the menu", "context": ""},
    }


def ask(coworker):
    arguments = {"coworker": coworker, "question": "How many guests?", "context": ""}
    return {"name": "ask_question_to_coworker", "arguments": arguments}


async def test_the_brief_travels_out_and_the_answer_back(supplier_quotes, look):
    async with opened(breakpoints=["delegation"]) as screen:
        await screen.press("c")
        assert "paused before delegation → Buyer" in screen.lines[0]
        frames = set()
        for _ in range(15):
            await screen.pass_time(1 / 30)
            frames.add(screen.text)
        assert len(frames) >= 14
        await look(screen, "out", at_rest=False)
        await look(screen, "arrived")
        assert screen.app.main.delegation._timer is None
        await screen.press("n")
        await screen.pass_time(0.4)
        await look(screen, "back", at_rest=False)


async def test_redirecting_calls_only_the_new_coworker(supplier_quotes, look):
    async with opened(breakpoints=["delegation:Copywriter"]) as screen:
        await screen.press("c", "d")
        await look(screen, "choose", wide=False)
        await screen.press("up", "enter", "o")
        total = screen.session.run.find_task("total").span
        assert {span.agent for span in total.descendants() if span.kind == "model"} == {"Crew Manager", "Tax Expert"}


async def test_the_brief_can_be_rewritten(supplier_quotes):
    async with opened(breakpoints=["delegation"]) as screen:
        await screen.press("c", "e", "down", "end")
        await screen.type(" in red")
        await screen.press("ctrl+s", "s")
        assert "office chairs in red" in screen.session.stop.span.request["messages"][1]["content"]


@pytest.mark.parametrize("size", [2, 8, 30])
async def test_the_graph_fits(project, look, size):
    team(project, size, [delegate("Baker"), ask("Analyst")], reason="Both can start now.")
    async with opened(breakpoints=["delegation:Baker"]) as screen:
        await screen.press("c", "n")
        await screen.press("s")
        await look(screen, "graph", light=True, wide=False)


async def test_parallel_delegations_move_together(project, look):
    team(project, 3, [delegate("Analyst"), ask("Cook")])
    async with opened(breakpoints=["delegation:Cook"]) as screen:
        await screen.press("c", "n")
        await screen.pass_time(0.6)
        graph = "\n".join(screen.app.main.delegation.render_line(y).text for y in range(8))
        assert "●" in graph and "?" in graph and "reason" not in screen.text


async def test_a_failed_delegation_shows_the_names_on_offer(project, look):
    team(project, 3, [delegate("Astronaut")])
    async with opened() as screen:
        await screen.press("c", "!")
        assert 'asked for "Astronaut"' in screen.text and "on offer: Analyst, Baker, Cook" in screen.text
        await look(screen, "unknown", wide=False)


async def test_reduced_motion_shows_the_end_at_once(supplier_quotes, tmp_path):
    supplier_quotes.write("../config/crewtui/config.toml", "reduced_motion = true")
    async with opened(breakpoints=["delegation"]) as screen:
        await screen.press("c")
        assert '"Pick the best quote for 20 office' in screen.text
        assert screen.app.main.delegation._timer is None
