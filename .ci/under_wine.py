"""Each Python process of .ci/windows imports this first.

Wine is slow at each call about a file, so this makes fewer of them while installed code is imported.
"""

import _winapi
import nt
import sys
from importlib import _bootstrap_external as importing

_UNCHANGING = (sys.base_prefix + "\\", __file__.partition(".venv-windows")[0] + "crewtui\\")
_real_stat, _real_read = importing._path_stat, importing.FileLoader.get_data
_listings = {}


def _stat(path):
    folder, _, name = path.rpartition("\\")
    if not path.startswith(_UNCHANGING) or "__pycache__" in path:
        return _real_stat(path)
    if folder not in _listings:
        _listings[folder] = {entry.name: entry.stat() for entry in nt.scandir(folder)}  # a listing has these for free
    return _listings[folder].get(name) or _real_stat(path)


def _read(loader, path):
    if not (path.endswith(".pyc") and path.startswith(_UNCHANGING)):
        return _real_read(loader, path)
    descriptor = nt.open(path, nt.O_RDONLY | nt.O_BINARY)
    data = nt.read(descriptor, 1 << 18)
    nt.close(descriptor)
    return data if len(data) < 1 << 18 else _real_read(loader, path)


importing._path_stat, importing.FileLoader.get_data = _stat, _read
del _winapi.CopyFile2  # Wine 8 crashes in it, and shutil does without
