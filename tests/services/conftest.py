"""The services run in an environment of their own, which has the frameworks and no crewtui. `.ci/run` makes it."""

import os
from pathlib import Path

import pytest


@pytest.fixture
def python(monkeypatch):
    if not (found := os.environ.get("CREWTUI_TEST_SERVICES_PYTHON")):
        pytest.skip("set CREWTUI_TEST_SERVICES_PYTHON, as .ci/run does")
    monkeypatch.setenv("VIRTUAL_ENV", str(Path(found).parents[1]))
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setenv("STREAMLIT_BROWSER_GATHER_USAGE_STATS", "false")
    return found
