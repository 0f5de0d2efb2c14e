"""Encrypting the secrets that a replay needs and can't find in its environment, such as one from the command line.

The key is in the user's data folder and never in a project, so a copied or committed `.crewtui` gives nothing away.
Most runs have nothing to seal, and then no key is made and nothing slow is imported.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .wire.secrets.hiding import Hidden
from .wire.system import keep_to_owner, remove_unless_open

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_KEY_BYTES = 64


class Seal:
    """Only a seal with the same `context` opens what this one closes. The same secret always seals to the same text."""

    def __init__(self, context: str) -> None:
        self._context = [context.encode()]

    def close(self, secrets: Iterable[Hidden]) -> Iterator[str]:
        """Gives nothing if there is nowhere to keep a key."""
        for secret in secrets:
            if self._cipher:
                plain = f"{secret.sort} {secret.text}".encode(errors="surrogatepass")
                yield self._cipher.encrypt(plain, self._context).hex()

    def open(self, sealed: Iterable[object]) -> Iterator[Hidden]:
        """Passes over whatever was closed with another key, or is damaged."""
        for each in sealed:
            from cryptography.exceptions import InvalidTag

            with contextlib.suppress(InvalidTag, ValueError):
                if self._cipher:
                    plain = self._cipher.decrypt(bytes.fromhex(str(each)), self._context)
                    sort, _, text = plain.decode(errors="surrogatepass").partition(" ")
                    yield Hidden("value" if sort == "value" else "text", text)

    @functools.cached_property
    def _cipher(self) -> AESSIV | None:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        try:
            return AESSIV(_users_key())
        except (OSError, ValueError):  # a home folder that is read-only, or a damaged key
            return None


def _users_key() -> bytes:
    import tempfile

    from platformdirs import user_data_path

    if not (path := user_data_path("crewtui", appauthor=False) / "journal.key").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        keep_to_owner(path.parent)
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(os.urandom(_KEY_BYTES))
            with contextlib.suppress(FileExistsError):
                os.link(draft, path)  # of two processes that do this at once, one wins, and both use its key
        finally:
            remove_unless_open(draft)
    return path.read_bytes()
