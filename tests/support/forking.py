"""Imports take most of a test's time, so within one test its runs are forked, as those of a suite are."""

from pathlib import Path

import pytest

from crewtui.debugger.runner import Runner
from crewtui.launch.warm_children import WarmChildren
from crewtui.wire.system import CAN_FORK


@pytest.fixture(autouse=True)
def forked_runs(request, monkeypatch):
    """Tests marked `fresh_processes`, and commands that a test spawns, start each run as users do."""
    if request.node.get_closest_marker("fresh_processes") or not CAN_FORK:
        yield
        return
    children, new_child, prepared = WarmChildren(), Runner._new_child, []

    def forked(runner, target):
        if runner._children:
            return new_child(runner, target)
        child = children.child_for(target)
        if child.launch in prepared[-1:]:
            return child
        # Its server is new. This child would import by itself what the server is about to, so the next one is used.
        prepared.append(child.launch)
        is_live = "server" in request.fixturenames and not Path(target.folder, "replies.yaml").exists()
        children.prepare(child, ["openai/gpt-4o-mini"] if is_live and target.engine == "builtin" else (), (), live=True)
        child.discard()
        return children.child_for(target)

    monkeypatch.setattr(Runner, "_new_child", forked)
    yield
    children.close()
