"""Importing CrewAI takes most of a test's time, so within one test its runs are forked, as those of a suite are."""

import pytest

from crewtui.debugger.runner import Runner
from crewtui.launch.warm_children import WarmChildren


@pytest.fixture(autouse=True)
def forked_crewai(request, monkeypatch):
    """Tests marked `fresh_processes` start each run as users do."""
    if request.node.get_closest_marker("fresh_processes"):
        yield
        return
    children, new_child = WarmChildren(), Runner._new_child

    def forked(runner, target):
        if target.engine != "crewai" or runner._children:
            return new_child(runner, target)
        child = children.child_for(target)
        children.prepare(child, (), (), live=True)  # or each child would wait for the first
        return child

    monkeypatch.setattr(Runner, "_new_child", forked)
    yield
    children.close()
