"""Libraries that connect in native code, where no audit event is raised. Each use is a write that can't be served."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ...wire.providers import plain_address
from .. import boundary
from ..files import paths
from ..native_functions import replace
from ..overrides import overrides
from ..patching import Original, wrap_again, wrap_method
from .request_span import announce, off_loop
from .sockets import ask_first

_POLARS_WRITERS = re.compile(r"(write|sink)_(csv|parquet|ipc|ndjson|delta)")
_GRPC_CALLS = ("UnaryUnary", "UnaryStream", "StreamUnary", "StreamStream")


def patch_grpc(channel: Any) -> None:
    """Making a channel connects nothing, and libraries do it as they load, so it is the calls that count."""
    classes = (getattr(channel, f"{prefix}{name}MultiCallable", None) for name in _GRPC_CALLS for prefix in ("", "_"))
    for owner in filter(None, classes):
        for method in ("__call__", "with_call", "future"):
            wrap_method(owner, method, _grpc_call)


def patch_curl_cffi(curl_cffi: Any) -> None:
    _guard(curl_cffi.Curl, "perform", lambda curl, *_: _curl_target(curl))
    _guard(curl_cffi.AsyncCurl, "add_handle", lambda _, curl: _curl_target(curl))
    wrap_method(curl_cffi.Curl, "setopt", _set_option)


def patch_pycurl(pycurl: Any) -> None:
    """pycurl's classes can't be changed, so subclasses take their place."""
    pycurl.Curl, pycurl.CurlMulti = (type(each.__name__, (each,), {}) for each in (pycurl.Curl, pycurl.CurlMulti))
    set_option = pycurl.Curl.setopt
    pycurl.Curl.setopt = lambda *args, **kwargs: _set_option(set_option, *args, **kwargs)
    for name in ("perform", "perform_rb", "perform_rs"):
        _guard(pycurl.Curl, name, _curl_target)
    _guard(pycurl.CurlMulti, "add_handle", lambda _, curl: _curl_target(curl))


def patch_arrow_datasets(dataset: Any) -> None:
    if not overrides.recording:
        replace(dataset, "write_dataset", _write_dataset)


def _write_dataset(original: Original, data: Any, base_dir: Any, **options: Any) -> Any:
    """Files with new names add their rows to those of an earlier run, and a private copy can't hold them."""
    adds = options.get("basename_template") and options.get("existing_data_behavior") != "delete_matching"
    return original(data, base_dir, **options) if _may_write_table(base_dir, bool(adds)) else None


def patch_polars(polars: Any) -> None:
    for owner in () if overrides.recording else (polars.DataFrame, polars.LazyFrame):
        for name in filter(_POLARS_WRITERS.fullmatch, list(vars(owner))):
            wrap_again(owner, name, _write_frame)


def _write_frame(original: Original, frame: Any, *args: Any, **options: Any) -> Any:
    """One local file is left to `native_writes`. A Delta table keeps a version for each write."""
    place = args[0] if args else options.get("file") or options.get("path") or options.get("target")
    adds = original.__name__.endswith("_delta")
    is_one_file = not (adds or options.get("partition_by") or "://" in str(place))
    return original(frame, *args, **options) if is_one_file or _may_write_table(place, adds) else None


def _may_write_table(place: Any, adds: bool) -> bool:
    """For a table that is a folder of files, or that lies on a server."""
    if not (isinstance(place, (str, os.PathLike)) and boundary.watching() and (path := paths.absolute(place))):
        return True
    is_remote = "://" in str(place)
    if not (adds or is_remote or overrides.sandboxed) or paths.is_housekeeping(path):
        return True
    name = plain_address(str(place)) if is_remote else paths.name_of(path)
    return announce("sql", f"add rows to {name}", name, name)


def patch_uvloop(uvloop: Any) -> None:
    connect = uvloop.Loop.create_connection

    async def create_connection(
        loop: Any, protocol_factory: Any, host: Any = None, port: Any = None, **options: Any
    ) -> Any:
        if host:
            await off_loop(functools.partial(ask_first, f"{host}:{port}"))
        return await connect(loop, protocol_factory, host, port, **options)

    uvloop.Loop.create_connection = create_connection


def patch_connect(driver: Any) -> None:
    """For a database driver whose statements we can't see."""

    def connect(original: Original, *args: Any, **options: Any) -> Any:
        ask_first(driver.__name__, f"connect to a database through {driver.__name__}", "sql")
        return original(*args, **options)

    replace(driver, "connect", connect)


def _grpc_call(original: Original, stub: Any, *args: Any, **kwargs: Any) -> Any:
    host, method = (getattr(stub, name, b"") for name in ("_target", "_method"))
    target = "".join(each.decode() if isinstance(each, bytes) else str(each) for each in (host or "grpc", method))
    ask_first(target.rpartition(":///")[2], f"gRPC {target}")
    return original(stub, *args, **kwargs)


def _guard(owner: Any, name: str, target_of: Callable[..., str]) -> None:
    if (original := inspect.getattr_static(owner, name, None)) is None:
        return

    def guarded(*args: Any, **kwargs: Any) -> Any:
        ask_first(target_of(*args))
        return original(*args, **kwargs)

    setattr(owner, name, guarded)


def _set_option(original: Original, curl: Any, option: int, value: Any, *args: Any, **kwargs: Any) -> Any:
    if option == 10002:  # CURLOPT_URL
        vars(curl)["_crewtui_url"] = value.decode() if isinstance(value, bytes) else value
    return original(curl, option, value, *args, **kwargs)


def _curl_target(curl: Any) -> str:
    address = urlsplit(getattr(curl, "_crewtui_url", "curl"))
    return address.netloc.rpartition("@")[2] + address.path
