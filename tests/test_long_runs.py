"""The shortcuts that readers take through a long run or a long conversation."""

import weakref
from contextlib import closing

from crewtui.analysis.findings import findings
from crewtui.analysis.why import why
from crewtui.capture.spans import OpenSpan
from crewtui.store import stored_spans
from crewtui.store.journal import Journal


def conversation(direct, *prompts):
    def talk():
        for prompt in prompts:
            messages = [{"role": "user", "content": text} for text in prompt]
            request = {"model": "ollama/m", "messages": messages, "tools": [], "params": {}}
            usage = {"prompt_tokens": 1000, "completion_tokens": 1}
            reply = {"message": {"role": "assistant", "content": "Go on."}, "usage": usage}
            OpenSpan("model", "ollama/m", request).run(lambda _, reply=reply: reply)

    return direct.run(lambda: direct.tasks(talk=talk))


def test_why_finds_a_text_in_any_part_of_a_loop(direct):
    run = conversation(direct, ["tea"], ["tea", "milk", "jam"], ["coffee", "milk", "jam", "toast"])
    first_calls = {text: why(run, text).path[-1].id for text in ("tea", "jam", "tea milk", "coffee", "toast")}
    assert first_calls == {"tea": 3, "jam": 4, "tea milk": 4, "coffee": 5, "toast": 5}
    assert why(run, "butter") is None


def test_a_prompt_is_counted_whole_as_it_grows_and_anew_when_it_is_replaced(direct):
    old, new = "old " * 600, "new " * 600
    [cut] = findings(conversation(direct, [old], [new], [new, "more"], [new, "more", old]))
    assert (cut.code, cut.span.id) == ("prompt-cut", 6) and "over 1,201" in cut.message


def test_a_server_does_not_keep_each_long_run_that_it_has_read(direct, monkeypatch):
    conversation(direct, ["tea"])
    monkeypatch.setattr(stored_spans, "_LONG_RUN", 0)
    with closing(Journal(direct.journal.folder)) as journal:
        first = weakref.ref(journal.load(1))
    monkeypatch.setattr(stored_spans, "_LONG_RUN", 100)
    with closing(Journal(direct.journal.folder)) as journal:
        assert journal.load(1).spans and first() is None
