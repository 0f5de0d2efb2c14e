"""A response's Content-Encoding. Bodies are stored decoded, so that people can read them and secrets can be found."""

from __future__ import annotations

import sys
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from .exchange import Arriving, AsyncArriving, Headers, header, without

Response = TypeVar("Response", Arriving, AsyncArriving)

_GZIP, _GZIP_OR_ZLIB = 16 + zlib.MAX_WBITS, 32 + zlib.MAX_WBITS


class _Inflater:
    """A gzip body may have several members, and some servers send deflate without its header."""

    def __init__(self) -> None:
        self._inflater, self._is_first = zlib.decompressobj(_GZIP_OR_ZLIB), True

    def __call__(self, data: bytes) -> bytes:
        if self._is_first and data and data[0] != 0x1F and data[0] & 0x0F != zlib.DEFLATED:
            self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._is_first = self._is_first and not data
        inflated = self._inflater.decompress(data)
        while (rest := self._inflater.unused_data).startswith(b"\x1f\x8b"):
            self._inflater = zlib.decompressobj(_GZIP)
            inflated += self._inflater.decompress(rest)
        return inflated


def decoder(headers: Headers) -> Callable[[bytes], bytes] | None:
    """A client asks for brotli or zstd only if it has imported a library for it."""
    encoding, loaded = header(headers, "content-encoding").lower(), sys.modules.get
    decode: Callable[[bytes], bytes] | None = None
    if encoding in ("gzip", "x-gzip", "deflate"):
        decode = _Inflater()
    elif encoding == "br" and (brotli := loaded("brotli") or loaded("brotlicffi")):
        decode = brotli.Decompressor().process
    elif encoding == "zstd" and (zstd := loaded("compression.zstd") or loaded("backports.zstd")):
        decode = zstd.ZstdDecompressor().decompress
    elif encoding == "zstd" and (zstandard := loaded("zstandard")):
        decode = zstandard.ZstdDecompressor().decompressobj().decompress
    return decode


def decoded(response: Response) -> Response:
    decode = decoder(response.headers)
    headers = without(response.headers, "content-length", "transfer-encoding")
    if decode is None:
        return replace(response, headers=headers)
    headers = without(headers, "content-encoding")
    if isinstance(response, Arriving):
        return replace(response, headers=headers, chunks=_each(decode, response.chunks))
    return replace(response, headers=headers, chunks=_each_async(decode, response.chunks))


def encoded_again(headers: Headers, body: bytes) -> tuple[Headers, bytes]:
    """A program that uses urllib inflates a body by itself, so it must get a compressed one again."""
    encoding = header(headers, "content-encoding").lower()
    if encoding not in ("gzip", "x-gzip", "deflate"):
        return without(headers, "content-encoding"), body
    deflater = zlib.compressobj(1, wbits=zlib.MAX_WBITS if encoding == "deflate" else _GZIP)
    # A checksum of the bytes as they first came would no longer hold.
    kept = [(key, value) for key, value in headers if not key.lower().startswith(("x-amz-crc", "x-amz-checksum"))]
    return kept, deflater.compress(body) + deflater.flush()


def _each(decode: Callable[[bytes], bytes], chunks: Iterator[bytes]) -> Iterator[bytes]:
    return (decode(chunk) for chunk in chunks if chunk)


def _each_async(decode: Callable[[bytes], bytes], chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    return (decode(chunk) async for chunk in chunks if chunk)
