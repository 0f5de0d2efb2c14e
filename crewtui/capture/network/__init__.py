"""What leaves the process other than through files: HTTP, mail, other processes, databases and sockets.

No library is imported in order to patch it. Each is patched if and when the program imports it.
"""

from __future__ import annotations

from ..patching import when_imported
from . import http_calls, via_http_client, via_httpx, via_urllib3

_PATCHES = {
    "http.client": via_http_client.patch,
    "httpx": via_httpx.patch,
    "httpx2": via_httpx.patch,
    "urllib3.connectionpool": via_urllib3.patch,
}


def install(model_calls: http_calls.ModelCalls) -> None:
    http_calls.model_calls = model_calls
    for module, patch in _PATCHES.items():
        when_imported(module, patch)
