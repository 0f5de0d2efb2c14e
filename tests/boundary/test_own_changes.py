"""Which changes to a file put a tool's result in doubt. No process is started."""

from crewtui.capture import spans
from crewtui.wire.stamps import path_stamp


def reading(direct, sort, name):
    return lambda: direct.tool("load", observed={"read": {f"{sort}:{name}": path_stamp(sort, direct.folder / name)}})


def change(direct, how, name, work, content="", **facts):
    request = {"how": how, "path": name, "content": content}
    span = spans.OpenSpan("disk", name, request, path=str(direct.folder / name), target=name)
    span.facts = facts
    span.run(lambda _: work(direct.folder / name) and None)


def test_a_person_s_edit_counts_even_after_a_run_has_changed_the_file_again(direct):
    def program():
        direct.tasks(load=reading(direct, "file", "prices.csv"))
        change(direct, "write", "prices.csv", lambda path: path.write_text(path.read_text() + "seen\n"))

    (direct.folder / "prices.csv").write_text("10\n")
    first = direct.run(program)
    direct.replay(program)
    direct.replay(program)
    assert direct.done == []
    (direct.folder / "prices.csv").write_text("99\n")
    edited = direct.replay(program)
    assert direct.done == ["load"]
    direct.replay(program, base=first)
    assert [span.detail.origin for span in direct.last.spans if span.kind == "tool"] == [edited.id]


def test_a_folder_that_the_run_went_on_to_change_is_unchanged(direct):
    def program():
        direct.tasks(load=reading(direct, "folder", "inbox"))
        change(direct, "delete", "inbox/letter", lambda path: path.unlink(missing_ok=True))
        change(direct, "write", "inbox/receipt", lambda path: path.write_text("Thanks."))

    (direct.folder / "inbox").mkdir()
    (direct.folder / "inbox/letter").write_text("Dear")
    direct.run(program)
    direct.replay(program)
    assert direct.done == []
    (direct.folder / "inbox/another").write_text("Dear")
    direct.replay(program)
    assert direct.done == ["load"]


def test_a_sandboxed_run_is_judged_by_the_file_in_its_overlay(direct):
    def sandboxed(text):
        (copy := direct.folder / "copy").write_text(text)
        change(direct, "write", "case.txt", lambda path: None, copies={"case.txt": str(copy)})
        direct.tasks(load=reading(direct, "file", "case.txt"))

    (direct.folder / "case.txt").write_text("first")
    first = direct.run(lambda: direct.tasks(load=reading(direct, "file", "case.txt")))
    direct.replay(lambda: sandboxed("first"), first, sandboxed=True)
    assert direct.done == []
    direct.replay(lambda: sandboxed("second"), first, sandboxed=True)
    assert direct.done == ["load"]
