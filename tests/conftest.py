import gc
import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from .support.direct import Direct
from .support.forking import forked_runs  # noqa: F401
from .support.project import Project
from .support.server import ModelServer
from .support.solar import solar, solar_recording  # noqa: F401
from .support.world import MailServer, Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# No test may reach a paid model: real keys go, and the default endpoint is a closed port on this machine.
for name in list(os.environ):
    if re.search(
        r"API_KEY|API_BASE|BASE_URL|_PROXY$|^(NO_COLOR|MODEL|OPENAI_MODEL_NAME|CREWTUI_DIR|SSL_CERT_FILE)$",
        name.upper(),
    ):
        del os.environ[name]
# A background job ignores SIGINT, and nohup SIGHUP. Children would inherit that.
for number, usual in {signal.SIGINT: signal.default_int_handler, getattr(signal, "SIGHUP", 0): signal.SIG_DFL}.items():
    if number and signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, usual)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each child would compile crewtui again
os.environ |= {
    "OPENAI_BASE_URL": "http://127.0.0.1:9/v1",
    "OPENAI_API_BASE": "http://127.0.0.1:9/v1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ANONYMIZED_TELEMETRY": "False",  # of CrewAI's vector store
    # These two save each process time: reading the system's certificates for every client, and numpy's idle threads.
    "SSL_CERT_DIR": str(Path(__file__).parent),
    "OPENBLAS_NUM_THREADS": "1",
}


def pytest_collection_finish():
    """The collector would go through all that the tests have imported, again and again."""
    gc.freeze()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, with the user's settings and data folders beside it."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "config"))
    environment = dict(os.environ)
    yield Project(folder)
    os.environ.clear()  # a .env that was loaded in this process
    os.environ.update(environment)


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def direct(tmp_path):
    return Direct(tmp_path)


@pytest.fixture
def web(monkeypatch):
    with Web() as running:
        monkeypatch.setenv("WEB", running.url)
        yield running


@pytest.fixture
def mail_server(monkeypatch):
    with MailServer() as running:
        monkeypatch.setenv("MAIL_PORT", str(running.port))
        yield running
