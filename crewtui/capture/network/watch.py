"""Which module gets which patch. None is imported for it: each is patched if and when the program imports it."""

from __future__ import annotations

from ..patching import when_imported
from . import via_http_client, via_httpx, via_urllib3

_PATCHES = {
    "http.client": via_http_client.patch,
    "httpx": via_httpx.patch,
    "httpx2": via_httpx.patch,
    "urllib3.connectionpool": via_urllib3.patch,
}


def install() -> None:
    for module, patch in _PATCHES.items():
        when_imported(module, patch)
