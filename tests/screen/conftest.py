import asyncio
import gc
import inspect
from types import SimpleNamespace

import pytest
from pytest_textual_snapshot import SVGImageExtension, normalize_svg

from ..support.screen import NARROW, WIDE, without_delays


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True
    return None


@pytest.fixture(autouse=True)
def rare_collections():
    """Painting makes so many objects that looking for garbage would take a quarter of a test's time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, 2, 10)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(autouse=True)
def fixed_dates(monkeypatch):
    monkeypatch.setattr(
        "crewtui.analysis.run_tree.time", SimpleNamespace(localtime=id, gmtime=id, strftime=lambda *_: "May 04 09:30")
    )


@pytest.fixture
def look(snapshot):
    """Compare the screen with its snapshots: narrow, wide, and with `light` also wide in the light theme."""
    pictures = snapshot.use_extension(SVGImageExtension)

    async def compare(screen, name, light=False, wide=True, at_rest=True):
        if at_rest:
            await screen.pass_time()
        for theme, size in [("dark", NARROW), *[("light", WIDE)] * light, *[("dark", WIDE)] * wide]:
            screen.app.theme = f"crewtui-{theme}"
            await screen.resize(size)
            await screen.pilot.pause()
            picture = normalize_svg(screen.app.export_screenshot(simplify=True))
            assert pictures(name=f"{name}-{theme}-{size[0]}x{size[1]}") == picture
        screen.app.theme = "crewtui-dark"
        await screen.resize(WIDE)

    return compare


def _sample(name):
    @pytest.fixture(name=name)
    def copied(project):
        project.copy_sample(name)
        without_delays(project)
        return project

    return copied


release_notes, supplier_quotes, incident_review = map(_sample, ["release_notes", "supplier_quotes", "incident_review"])
