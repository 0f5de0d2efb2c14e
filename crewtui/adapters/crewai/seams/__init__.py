"""Every function of CrewAI's that the adapter wraps. Several are private, so the tables are checked at each start."""

from __future__ import annotations

import functools
import warnings

from ....capture.patching import find, wrap
from ....wire.errors import Refusal
from . import crews, models, tools

TESTED_VERSIONS = "0.203, 1.6 and 1.15"
SEAMS = crews.SEAMS | models.SEAMS | tools.SEAMS


@functools.cache
def install() -> None:
    """Wrap them all, or refuse: a recording with a hole in it would repeat side effects without a word."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the old names that later versions keep
        wanted = [(loss, seam) for loss, seams in SEAMS.items() for seam in seams if find(seam.only_with or "crewai")]
    if missing := [f"  {seam.path} is missing, so {loss}." for loss, seam in wanted if not find(seam.path)]:
        heading = f"crewtui can't debug CrewAI {find('crewai:__version__')}:"
        raise Refusal("\n".join([heading, *missing, f"It is tested with CrewAI {TESTED_VERSIONS}."]))
    for _, seam in wanted:
        wrap(seam.path, seam.wrapper, seam.subclasses)
