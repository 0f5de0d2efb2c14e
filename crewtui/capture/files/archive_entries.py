"""Adding to a zip or tar archive. As with any append, a replay leaves out an entry that the archive already holds."""

from __future__ import annotations

import io
from typing import Any
from weakref import WeakKeyDictionary

from ..overrides import overrides
from ..patching import Original, when_imported, wrap_method

_found: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()


def install() -> None:
    if not overrides.recording:
        when_imported("zipfile", lambda module: wrap_method(module._ZipWriteFile, "close", _close_zip_entry))
        when_imported("tarfile", lambda module: wrap_method(module.TarFile, "addfile", _add_tar_entry))


def _close_zip_entry(original: Original, writer: Any) -> None:
    """Its content is known only now, so it is written and then taken back."""
    archive, new = writer._zipfile, writer._zinfo
    if writer.closed or not (overrides.replay and archive.mode == "a"):
        original(writer)
        return
    found = _found_in(archive, archive.filelist)
    original(writer)
    for old in found:
        if (old.filename, old.CRC, old.file_size) == (new.filename, new.CRC, new.file_size):
            found.remove(old)
            archive.filelist.remove(new)
            archive.NameToInfo[old.filename], archive.start_dir = old, new.header_offset
            return


def _add_tar_entry(original: Original, archive: Any, tarinfo: Any, fileobj: Any = None) -> Any:
    if not (overrides.replay and archive.mode == "a"):
        return original(archive, tarinfo, fileobj)
    found = _found_in(archive, archive.members)
    alike = [
        old for old in found if (old.name, old.type, old.size) == (tarinfo.name.rstrip("/"), tarinfo.type, tarinfo.size)
    ]
    if alike:
        content = fileobj.read(tarinfo.size) if fileobj else b""
        fileobj = fileobj and io.BytesIO(content)
        for old in alike:
            archive.fileobj.seek(old.offset_data)
            held = archive.fileobj.read(old.size)
            archive.fileobj.seek(archive.offset)
            if held == content:
                return found.remove(old)
    return original(archive, tarinfo, fileobj)


def _found_in(archive: Any, entries: list[Any]) -> list[Any]:
    """The entries that it had when it was opened, and that nothing has matched yet."""
    if archive not in _found:
        _found[archive] = list(entries)
    return _found[archive]
