"""A long agent loop is sent, hashed and stored a turn at a time, with the same results as if it were taken whole."""

import json

from hypothesis import given
from hypothesis import strategies as st

from crewtui.runs.hashing import FOLDER_MARK, ConversationDigests, hashed, with_folder_moved, without_call_ids
from crewtui.store.journal import Journal
from crewtui.wire.conversations import Lengthener, Shortener
from crewtui.wire.names import OBJECT_ADDRESS
from crewtui.wire.secrets import with_bare_marks

FOLDER = "/srv/shop"
texts = st.lists(
    st.sampled_from(
        [FOLDER, "/a.csv ", "<Tool at 0x7f3a2c001230>", "[redacted 0123456789ab]", "é\n", '"], "', "\ud800"]
    ),
    max_size=3,
).map("".join)
messages = st.fixed_dictionaries({"role": st.just("tool"), "content": texts}, optional={"tool_call_id": texts})
steps = st.lists(
    st.tuples(st.sampled_from(["add", "add", "add", "change", "drop", "tools", "address"]), messages), max_size=8
)


def requests_of(steps):
    """One request that a program goes on changing in place."""
    request = {"model": "m", "messages": [], "tools": [], "params": {"messages": []}}
    yield request
    for step, message in steps:
        if step == "add":
            request["messages"].append(message)
        elif step == "change" and request["messages"]:
            request["messages"][0]["content"] += "!"
        elif step == "drop":
            del request["messages"][-1:]
        elif step == "tools":
            request["tools"].append(message)
        else:
            request["address"] = message["content"]
        yield request


def whole_digest(request):
    """As released: recordings depend on it."""
    request = request | {"messages": [without_call_ids(message) for message in request["messages"]]}
    exact = with_folder_moved(OBJECT_ADDRESS.sub("", json.dumps(request, sort_keys=True)), FOLDER, FOLDER_MARK)
    bare = with_bare_marks(exact)
    return hashed(bare), "" if bare == exact else hashed(exact)


@given(steps)
def test_turn_by_turn_gives_what_the_whole_does(steps):
    sender, reader, digests, journal = Shortener(), Lengthener(), ConversationDigests(FOLDER), Journal(None)
    stored = []
    for number, request in enumerate(requests_of(steps)):
        sent = {"type": "enter", "id": number, "parent": 7, "kind": "model", "request": request}
        reader.lengthen(received := json.loads(sender.line_for(sent)))
        assert received == sent
        assert digests.of(received["request"]) == whole_digest(request)
        stored.append((journal.values.put(received["request"]), received["request"]))
    journal.values.write_unsaved()
    fresh = type(journal.values)(journal.database)
    for reference, request in [*stored, *reversed(stored)]:
        assert fresh._assemble(reference) == request


def test_a_turn_sends_only_its_new_messages():
    sender, request = Shortener(), {"model": "m", "messages": [{"content": "long " * 1000}], "tools": [], "params": {}}
    message = {"type": "enter", "id": 1, "parent": None, "kind": "model", "request": request}
    assert len(sender.line_for(message)) > 5000
    request["messages"].append({"content": "short"})
    assert len(sender.line_for(message)) < 300
