"""An edit of a prompt is kept as a patch."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewtui import Session
from crewtui.analysis.origins import labelled_messages
from crewtui.analysis.typed_text import through_edit
from crewtui.analysis.why import why
from crewtui.runs.patches import patched

from .support.crews import LOOKUP, TOOLS, call
from .support.project import agent, task

PROMPT = "You are the clerk of a small shop.\nQuote a price for tea.\nContext: tea costs 3.25 at Nilgiri."


def message(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("edit", "today", "wanted", "fits"),
    [
        (("a price", "a fair price"), ("3.25", "4.10"), "both", True),
        (("Nilgiri.", "Nilgiri. Be brief."), ("at Nilgiri.", "in Assam!"), PROMPT[:-11] + "in Assam! Be brief.", True),
        (("You", "Hush. You"), ("small", "large"), "both", True),
        (("Quote a price for tea.\n", ""), ("3.25", "4.10"), "both", True),
        (("a price", "a fair price"), ("a price", "a fair price"), "edit", True),
        (("3.25", "9.99"), ("3.25", "4.10"), "edit", False),
        (("costs 3.25", "is free"), ("tea costs 3.25 at Nilgiri", "sold out"), "today", False),
        ((PROMPT, "Say hello!"), ("3.25", "4.10"), "edit", False),
    ],
)
def test_only_the_change_is_made_in_todays_text(edit, today, wanted, fits):
    texts = {"edit": PROMPT.replace(*edit), "today": PROMPT.replace(*today)}
    texts["both"] = texts["edit"].replace(*today)
    assert patched(PROMPT, texts["edit"], texts["today"]) == (texts.get(wanted, wanted), fits)


def test_messages_and_arguments_are_patched_one_by_one():
    system, user, reply = message("system", "Be kind."), message("user", PROMPT), message("assistant", "Well?")
    today = [system, message("user", PROMPT.replace("3.25", "4.10")), reply]
    assert patched([system, user], [user, message("user", "Now!")], today) == (
        [*today[1:], message("user", "Now!")],
        True,
    )
    assert patched([user, reply], [user, message("assistant", "No.")], today[1:2]) == (today[1:2], False)
    assert patched({"q": "tea", "n": 1, "x": 0}, {"q": "tea", "n": 5}, {"q": "milk", "n": 1, "x": 0}) == (
        {"q": "milk", "n": 5},
        True,
    )


@given(st.lists(st.text("ab \n.", max_size=12), max_size=4), st.text("ab \n.", max_size=30))
def test_the_parts_of_an_edited_message_are_that_message(parts, edited):
    assert "".join(text for _, text in through_edit([("task", part) for part in parts], edited)) == edited


def test_an_edit_follows_a_changed_prompt_and_is_named_until_it_no_longer_applies(project):
    project.write("tools.py", TOOLS)
    rules = [
        {"agent": "Buyer", "text": "Tea costs 3.25."},
        {"turn": 1, "tool_calls": [call("lookup", term="tea")]},
        {"when": "Ottoline", "text": "For Ottoline."},
    ]
    project.write("replies.yaml", rules)
    agents = {"a": agent("Buyer"), "b": agent("Clerk", tools=[LOOKUP])}
    project.write("crew.yaml", {"agents": agents, "tasks": [task("price", "a"), task("quote", "b")]})
    with Session.open() as session:
        first = session.next().wait().step_into().wait().stop.span
        system, user = first.request["messages"]
        typed = user | {"content": user["content"].replace("quote step", "quote step for Ottoline")}
        session.edit_request(messages=[system, typed]).resume().wait()

        project.replace("replies.yaml", "3.25", "4.10")
        project.replace("crew.yaml", "price step", "new price step")
        assert "has changed since" in session.reload().wait().question.text
        assert session.answer("keep").wait().status == "finished"

        first, _, second = session.run.find_task("quote").span.children
        parts = [(part.origin, part.text) for part in labelled_messages(second)[1][1]]
        assert ("your edit", " for Ottoline") in parts and ("context from price", "Tea costs 4.10.") in parts
        origin = why(session.run, "Ottoline").origin
        assert (origin.kind, origin.span) == ("human", first) and "an edit of call 1 of 2" in origin.sentence
        assert why(session.run, "4.10").origin.kind == "model"

    assert "no longer applies" not in project.cli("show").out
    assert "no longer applies" in project.cli("replay", "--skip", "quote").err
    assert project.cli("show").out.count("no longer applies") == 1
