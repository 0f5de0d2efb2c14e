"""A private layer over the disk, for changes that the program must see and nobody else.

A sandboxed run makes all its changes here. Any other run makes here only those that it was told to leave out.
Each path in `covered` is answered by its copy in the overlay's folder, and is absent if there is no such copy.
Call these functions inside `paths.directly()`.
"""

from __future__ import annotations

import errno
import functools
import os
import shutil

from ...wire.system import as_below, from_below, one_spelling, remove_after_exit
from .. import boundary
from ..overrides import overrides
from . import paths

_LONGEST_CHAIN = 40  # of symbolic links, as in Linux
_TOKEN = os.urandom(4).hex()

covered: set[str] = set()
_linked: set[str] = set()  # these are not covered, but have a link to the real one where their copy would be


def locate(path: str, follow_link: bool = True) -> str:
    """Where to look for what the program believes to be at this path."""
    if not covered:
        return path
    key = _resolve(path, follow_link)
    if key in covered:
        return _copy_of(key)
    return path if covered.isdisjoint(paths.lineage(path)) else key  # it may lead through a link that was made here


def holds(path: str, follow_link: bool = True) -> bool:
    """Whether the path, or the folder that it lies in, differs from the real one."""
    return bool(covered) and not covered.isdisjoint((key := _resolve(path, follow_link), os.path.dirname(key)))


def as_seen(path: str) -> str:
    """The path that a copy stands for. The program gets such a one from `os.getcwd`, inside a folder made here."""
    return from_below(path.removeprefix(_folder()) or os.sep) if covered and _TOKEN in path else path


def names_in(folder: str) -> list[str]:
    key = _resolve(folder)
    os.scandir(locate(key)).close()  # raises if the program should find no folder there
    real, copies = (os.listdir(each) if os.path.isdir(each) else [] for each in (key, _copy_of(key)))
    kept = [name for name in real if one_spelling(os.path.join(key, name)) not in covered]
    return kept + [name for name in copies if one_spelling(os.path.join(key, name)) in covered]


def take_over(path: str, follow_link: bool = True) -> str:
    """Cover a path with a copy of what it holds, and return the copy for the caller to change."""
    key = _resolve(path, follow_link)
    if not os.path.isdir(locate(os.path.dirname(key))):
        raise _error(errno.ENOENT, path)
    _drop_links(key)
    copy = _copy_of(key)
    os.makedirs(os.path.dirname(copy), exist_ok=True)
    if key not in covered:
        if os.path.islink(key):
            os.symlink(os.readlink(key), copy)
        elif os.path.isdir(key):
            os.makedirs(copy, exist_ok=True)
        elif os.path.isfile(key):
            shutil.copy2(key, copy)
        covered.add(key)
    return copy


def link_to_real(key: str) -> None:
    """For another process, which finds only what the overlay's folder holds."""
    if key not in covered and not os.path.lexists(copy := _copy_of(key)):
        os.symlink(key, copy)
        _linked.add(key)


def cover_new_copies(folder: str) -> None:
    """Show the program what another process has made in the overlay's folder."""
    for parent, folders, files in os.walk(_copy_of(folder)):
        covered.update({as_seen(os.path.join(parent, name)) for name in (*folders, *files)} - _linked)


def remove(path: str) -> None:
    key = _resolve(path, follow_link=False)
    os.lstat(shown := locate(key, follow_link=False))
    _drop_links(key)
    if key in covered:
        os.unlink(shown)
    elif os.path.isdir(key) and not os.path.islink(key):
        raise _error(errno.EISDIR, path)
    covered.add(key)


def remove_folder(path: str) -> None:
    if names_in(path):
        raise _error(errno.ENOTEMPTY, path)
    os.rmdir(take_over(path, follow_link=False))


def move(source: str, destination: str) -> None:
    source, destination = _resolve(source, follow_link=False), _resolve(destination, follow_link=False)
    os.lstat(locate(source, follow_link=False))
    if source != destination and os.path.isdir(locate(destination)) and names_in(destination):
        raise _error(errno.ENOTEMPTY, destination)
    moved = _take_over_tree(source)
    os.replace(_copy_of(source), take_over(destination, follow_link=False))
    covered.update(one_spelling(destination + old.removeprefix(source)) for old in moved)


def link(target: str, path: str) -> None:
    os.symlink(target, take_over(path, follow_link=False))


def duplicate(source: str, path: str) -> None:
    """A hard link, between copies, so that a write through it can't reach the real file."""
    os.link(take_over(paths.absolute(source) or source), take_over(path, follow_link=False))


def give_up(path: str, keep_content: bool) -> None:
    """The path is about to be changed for real. Make the disk agree with what the program has seen of it."""
    if not holds(path):
        return
    key = _resolve(path)
    if os.path.isdir(locate(os.path.dirname(key))):
        os.makedirs(os.path.dirname(key), exist_ok=True)
    if key in covered and os.path.isfile(copy := _copy_of(key)):
        if keep_content:
            shutil.copy2(copy, key)
        os.unlink(copy)
    covered.discard(key)


def _drop_links(key: str) -> None:
    """Remove the links to the real file. Call this before covering a path, or its copy would be the real file."""
    for each in _linked.intersection(paths.lineage(key)):
        _linked.discard(each)
        if os.path.islink(link := _copy_of(each)):
            os.unlink(link)


def _take_over_tree(key: str) -> list[str]:
    copy = take_over(key, follow_link=False)
    inside = names_in(key) if os.path.isdir(copy) and not os.path.islink(copy) else []
    return [key, *(each for name in inside for each in _take_over_tree(os.path.join(key, name)))]


def _resolve(path: str, follow_link: bool = True) -> str:
    """Resolve links, so that a file has one name however the program reaches it."""
    drive, rest = os.path.splitdrive(path)
    key, names, links_followed = drive + os.sep, rest.split(os.sep)[::-1], 0
    while names:
        inner = one_spelling(os.path.normpath(os.path.join(key, names.pop())))
        target = _target_of(inner) if (names or follow_link) and links_followed < _LONGEST_CHAIN else None
        if target is None:
            key = inner
        else:
            if os.path.isabs(target):
                drive, target = os.path.splitdrive(one_spelling(target))
                key = drive + os.sep
            links_followed += 1
            names += target.split(os.sep)[::-1]
    return key


def _target_of(key: str) -> str | None:
    shown = _copy_of(key) if key in covered else key
    return os.readlink(shown) if os.path.islink(shown) else None


def _copy_of(key: str) -> str:
    return _folder() + as_below(key)


@functools.cache
def _folder() -> str:
    assert overrides.memory_folder
    with boundary.unwatched(), paths.directly():
        folder = os.path.join(os.path.realpath(overrides.memory_folder), f"overlay-{os.getpid()}-{_TOKEN}")
        remove_after_exit(folder)  # the debugger ends a sample by killing it
        os.makedirs(folder, 0o700, exist_ok=True)
    return one_spelling(folder)


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)
