"""What a replay recalls from the memory stores of CrewAI 1.6 and before."""

from types import SimpleNamespace

from crewtui.adapters.crewai import older_memories
from crewtui.capture import spans
from crewtui.capture.context import setting
from crewtui.capture.overrides import overrides
from crewtui.wire.stamps import stamp


def test_a_recall_leaves_out_the_saves_that_this_run_has_not_come_to(monkeypatch):
    store, notes = ["from last week"], {}
    monkeypatch.setattr(older_memories, "kept", lambda key, make: notes.setdefault(key, [make()]))
    for answer in ("first answer", "rejected answer"):
        with setting(spans.current, SimpleNamespace(kind="memory", request={"text": answer})):
            older_memories.save_passage(lambda store, value: store.insert(0, value), store, f"a fact of the {answer}")

    def search(store, query, limit=2):
        return [{"content": each} for each in store[:limit]]

    monkeypatch.setattr(overrides, "kept", notes)
    monkeypatch.setattr(older_memories, "saves", lambda: {stamp("first answer")})
    found = older_memories.search(search, store, "facts")
    assert [each["content"] for each in found] == ["a fact of the first answer", "from last week"]
