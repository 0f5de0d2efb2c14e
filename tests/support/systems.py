"""What tests need in order to run on both POSIX and Windows."""

import functools
import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest

WINDOWS = os.name == "nt"


def posix_only(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def windows_only(reason):
    return pytest.mark.skipif(not WINDOWS, reason=reason)


@functools.cache
def can_link():
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to(folder)
        except OSError:
            return False
        return Path(folder, "link").is_symlink()  # Wine reports success, and makes none


needs_links = pytest.mark.skipif(not can_link(), reason="symbolic links can't be made here")
needs_fork = posix_only("Windows has no fork")
PYTHON_IN_ENVIRONMENT = "Scripts/python.exe" if WINDOWS else "bin/python"


def as_written(text):
    """The bytes that a file in text mode gets."""
    return text.replace("\n", os.linesep).encode()


def script(project, name, source):
    """A program that runs this Python source, and can be started by its path."""
    path = project.write(f"{name}.py", source)
    if WINDOWS:
        return project.write(f"{name}.cmd", f'@"{sys.executable}" "{path}" %*\r\n')
    (starter := project.write(name, f'#!/bin/sh\nexec "{sys.executable}" -S "{path}" "$@"\n')).chmod(0o755)
    return starter


def is_private(folder):
    if not WINDOWS:
        return stat.S_IMODE(folder.stat().st_mode) == 0o700
    import win32security

    rules = win32security.GetFileSecurity(str(folder), win32security.DACL_SECURITY_INFORMATION)
    allowed = rules.GetSecurityDescriptorDacl()
    holders = {win32security.ConvertSidToStringSid(allowed.GetAce(n)[2]) for n in range(allowed.GetAceCount())}
    return holders.isdisjoint({"S-1-1-0", "S-1-5-11", "S-1-5-32-545"})  # everyone, those signed in, and all users
