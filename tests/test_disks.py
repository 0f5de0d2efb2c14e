"""The journal on a full disk, and on a network folder."""

import contextlib
import errno
import os
import shutil

import apsw
import pytest

from crewtui.runs.errors import JournalError, JournalFull
from crewtui.store import network_folders, reserve
from crewtui.store.journal import Journal
from crewtui.store.pruning import prune

from .support.direct import Direct

SYSTEMS_OWN = apsw.vfs_names()[0]


class SmallDisk(apsw.VFS):
    """Holds SQLite's files and the reserve to one limit, as a small file system would."""

    def __init__(self, folder, size):
        self.folder, self.size = folder, size
        super().__init__("small disk", SYSTEMS_OWN, makedefault=True)

    def used(self):
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def xOpen(self, name, flags):
        disk = self

        class File(apsw.VFSFile):
            def xWrite(self, data, offset):
                if (growth := offset + len(data) - self.xFileSize()) > 0 and disk.used() + growth > disk.size:
                    raise apsw.FullError("database or disk is full")
                super().xWrite(data, offset)

        return File(SYSTEMS_OWN, name, flags)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    small, resize = SmallDisk(tmp_path, 6_000_000), reserve._resize

    def resize_within_limit(path, size):
        most = path.stat().st_size + max(small.size - small.used(), 0)
        resize(path, min(size, most))
        if size > most:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(reserve, "_resize", resize_within_limit)
    yield small
    small.unregister()


def record(direct):
    return direct.run(lambda: direct.tasks(a=lambda: direct.tool("t", os.urandom(40_000).hex(), effect="reads")[:9]))


def test_prune_works_on_a_disk_that_the_journal_has_filled(tmp_path, disk):
    direct = Direct(tmp_path)
    with pytest.raises(JournalFull, match="crewtui prune"):
        while True:
            record(direct)
    disk.size = disk.used()
    with contextlib.suppress(apsw.FullError):  # SQLite tries to empty its log as it closes
        direct.journal.close()
    disk.size = disk.used()
    deleted, left = prune(tmp_path / ".crewtui", keep=2)
    assert len(deleted) > 5 and left == 2 and disk.used() < 1_000_000
    direct = Direct(tmp_path)
    assert direct.journal.load(deleted[-1] + 1).spans[2].result.startswith("t did")
    assert record(direct).status == "finished"
    direct.journal.close()


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """A folder that the list of mounts says is on NFS."""
    folder = tmp_path / "team share"
    folder.mkdir()
    point = str(folder.resolve()).replace(" ", "\\040")
    (tmp_path / "mounts").write_text(f"/dev/sda / ext4 rw 0 0\nfiles:/team {point} nfs4 rw 0 0\n")
    monkeypatch.setattr(network_folders, "MOUNTS", tmp_path / "mounts")
    if os.name == "nt":  # which tells by the drive
        monkeypatch.setattr("crewtui.store.database.is_on_a_network", lambda path: path.is_relative_to(folder))
    return folder


def test_a_journal_on_a_network_folder_uses_no_shared_memory(tmp_path, shared):
    local = Direct(tmp_path)
    record(local)
    assert local.journal.database.rows("PRAGMA journal_mode") == [("wal",)]
    shutil.copytree(tmp_path / ".crewtui", shared / ".crewtui", ignore=shutil.ignore_patterns("*-shm"))
    one, other = Direct(shared), Direct(shared)
    assert [record(one).id, record(other).id] == [2, 3] and len(one.journal.runs()) == 3
    assert not [*shared.glob(".crewtui/*-shm"), *shared.glob(".crewtui/*-wal")]
    assert prune(shared / ".crewtui", keep=1) == ([1, 2], 1)
    assert record(Direct(shared / "new")).status == "finished" and not [*shared.glob("new/.crewtui/*-shm")]


def test_a_folder_without_locks_is_refused_with_the_reason(shared, monkeypatch):
    def no_locks(*_arguments, **_options):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("crewtui.wire.system._lock", no_locks)
    with pytest.raises(JournalError, match=r"doesn't support file locks.*network.*CREWTUI_DIR"):
        Journal(shared / ".crewtui")
