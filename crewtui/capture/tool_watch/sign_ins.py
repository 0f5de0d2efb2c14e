"""An HTTP client that outlives a tool's call keeps the cookies and headers that the call gave it."""

from __future__ import annotations

from typing import Any

from .ownership import attributes_of, once_per_class, package_of

_PACKAGES = ("requests", "httpx", "httpx2", "aiohttp", "curl_cffi")
_SETTINGS = ("headers", "_headers", "_default_headers", "auth", "_auth", "params", "_params")
_TOWARDS_COOKIES = ("cookies", "_cookies", "_cookie_jar", "jar")


@once_per_class
def is_http_client(cls: type) -> bool:
    return any(package_of(base) in _PACKAGES and base.__name__.endswith(("Session", "Client")) for base in cls.__mro__)


def state_of(client: Any) -> str:
    """Only for comparing within this process, since it holds secrets."""
    held = attributes_of(client)
    settings = [held.get(name) for name in _SETTINGS]
    return repr([_cookies(client), *(dict(each) if hasattr(each, "keys") else each for each in settings)])  # type: ignore[arg-type]


def _cookies(holder: Any) -> Any:
    """Each library keeps them in a dict, a few objects down."""
    held = attributes_of(holder)
    return next((_cookies(held[name]) for name in _TOWARDS_COOKIES if name in held), holder)
