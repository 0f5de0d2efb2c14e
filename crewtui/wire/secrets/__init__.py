"""Keeping secrets out of all that is stored or shown."""

from .hiding import Secrets, with_bare_marks
from .names import is_credential, is_credential_name

__all__ = ["Secrets", "is_credential", "is_credential_name", "with_bare_marks"]
