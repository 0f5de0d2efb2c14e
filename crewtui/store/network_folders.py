"""Telling whether a folder is on another machine's disk, where SQLite's write-ahead log is not safe."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..system import is_network_drive

# On macOS there is no such file, and SQLite declines the write-ahead log on a network folder by itself.
MOUNTS = Path("/proc/self/mounts")
_SHARED = (
    r"nfs4?|cifs|smb3|smbfs|9p|drvfs|virtiofs|vboxsf|afs|ceph|lustre|gpfs|beegfs|gfs2|ocfs2|davfs|fakeowner"
    r"|fuse\.(sshfs|glusterfs|ceph-fuse|juicefs|rclone|s3fs|gcsfuse|grpcfuse|vmhgfs-fuse|drive)"
)


def is_on_a_network(folder: Path) -> bool:
    try:
        lines = os.fsdecode(MOUNTS.read_bytes()).split("\n")
    except OSError:
        return is_network_drive(folder)
    real, kind, depth = f"{folder.resolve()}/", "", -1
    for _, escaped, type_, *_ in (line.split(" ") for line in lines if line):
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped).rstrip("/")
        if real.startswith(f"{point}/") and len(point) >= depth:
            kind, depth = type_, len(point)
    return bool(re.fullmatch(_SHARED, kind))
