import pytest

from .support import add_program, obedient


@pytest.fixture(autouse=True)
def quick_and_quiet(monkeypatch, tmp_path):
    """CrewAI alone reads the system's certificates again for every LLM, and its vector store has telemetry too."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")


@pytest.fixture
def program(project, server):
    """Puts one of programs/ in the project, with a model that follows its orders."""
    server.answer = obedient
    add_program(project, "kit.py")
    return lambda name: add_program(project, name)
