"""Edits that write a new copy of a file and give it the old one's name."""

import errno
import os
import stat
from collections.abc import Sequence
from typing import BinaryIO

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice, spliced
from dcmd.disk.folder import Folder

COPY_SUFFIX = ".tmp"


def replace(folder: Folder, name: str, photo: BinaryIO, splices: Sequence[Splice]) -> None:
    before = os.fstat(photo.fileno())
    if before.st_nlink > 1:
        raise RefusedError("it has other hard links, and this edit would split it from them")
    suffix = COPY_SUFFIX
    if folder.is_fat:
        # Where a rename is not atomic, recovery needs to tell a whole copy, and whose it is.
        size = before.st_size + sum(len(new) - len(old) for _, old, new in splices)
        suffix = f"-{size:x}-{name}{COPY_SUFFIX}"
    with folder.work_file(suffix, spliced(photo, splices), photo.fileno()) as work:
        _copy_attributes(photo.fileno(), work.file.fileno())
        os.utime(work.file.fileno(), ns=(before.st_atime_ns, before.st_mtime_ns))
        os.fsync(work.file.fileno())
        folder.check_unchanged(name, before)
        folder.replace(work, name)


def _copy_attributes(source: int, target: int) -> None:
    """Set only what differs: FAT and network shares refuse even a change to the same value."""
    old, new = os.fstat(source), os.fstat(target)
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(target, old.st_uid, old.st_gid)
        wanted, inherited = _xattrs(source), _xattrs(target)
        for key in inherited.keys() - wanted.keys():
            os.removexattr(target, key)
        for key, value in wanted.items() - inherited.items():
            os.setxattr(target, key, value)
        if old.st_mode != os.fstat(target).st_mode:
            os.chmod(target, stat.S_IMODE(old.st_mode))
    except PermissionError as error:
        raise RefusedError("its owner and permissions could not be kept") from error


def _xattrs(fd: int) -> dict[str, bytes]:
    try:
        return {key: os.getxattr(fd, key) for key in os.listxattr(fd)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
