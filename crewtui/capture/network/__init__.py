"""What leaves the process other than through files: HTTP, mail, other processes, databases and sockets.

No library is imported in order to patch it. Each is patched if and when the program imports it.
"""

from __future__ import annotations

import functools
import importlib
from types import ModuleType

from ..patching import when_imported
from . import http_calls

# By the module that is patched, the one that patches it.
_PATCHES = {
    "aiohttp": "via_aiohttp",
    "http.client": "via_http_client",
    "httpx": "via_httpx",
    "httpx2": "via_httpx",
    "urllib3.connectionpool": "via_urllib3",
}


def install(model_calls: http_calls.ModelCalls) -> None:
    http_calls.model_calls = model_calls
    for library, patcher in _PATCHES.items():
        when_imported(library, functools.partial(_patch, patcher))


def _patch(patcher: str, library: ModuleType) -> None:
    importlib.import_module(f".{patcher}", __name__).patch(library)
