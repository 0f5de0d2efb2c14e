"""Keeping secrets out of all that is stored or shown.

A secret is known by its value (`names`, `values`) or by its shape (`patterns`), and is replaced by a mark (`marks`).
`hiding.Secrets` does that, and turns marks back in whatever goes to the program. A secret that a replay can't find in
its environment is kept encrypted (`crewtui.sealing`). An export has bare marks, which turn back into nothing.
"""

from .hiding import Secrets
from .marks import with_bare_marks
from .names import is_credential, is_credential_name

__all__ = ["Secrets", "is_credential", "is_credential_name", "with_bare_marks"]
