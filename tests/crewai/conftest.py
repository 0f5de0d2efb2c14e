import pytest

from .support import add_program, obedient


@pytest.fixture
def program(project, server):
    """Puts one of programs/ in the project, with a model that follows its orders."""
    server.answer = obedient
    add_program(project, "kit.py")
    return lambda name: add_program(project, name)
