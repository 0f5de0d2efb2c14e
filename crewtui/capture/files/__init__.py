"""Files: what a tool reads, each change as a `disk` span, and an overlay for changes that must not really be made."""

from . import reads, written
from .wrappers import install

__all__ = ["install", "reads", "written"]
