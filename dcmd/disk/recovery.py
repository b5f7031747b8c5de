"""Finish or roll back the edits that a crash cut short. All it needs lies in the folder."""

import fcntl
import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

import msgspec

from dcmd.base.errors import DcmdError
from dcmd.disk import patch
from dcmd.disk.folder import PREFIX, Folder, WorkFile
from dcmd.disk.replace import replace
from dcmd.disk.volumes import fstype_of
from dcmd.disk.walk import is_photo_name

_LEFTOVER = re.compile(
    rf"{re.escape(PREFIX)}[0-9a-f]{{6}}(?:-(?P<size>[0-9a-f]+)-(?P<photo>.+))?\.(?:tmp|log)"
    r"|DCMD1-~\d\.(?:TMP|LOG)",  # What vfat shows once the long name's sector is gone.
    re.DOTALL,
)
_LARGEST_JOURNAL = 1 << 20
_CHUNK = 1 << 18


def suspects(path: Path) -> list[str]:
    """List the working files in a folder and, on exFAT, the names that it holds twice."""
    may_have_twins = fstype_of(path.stat().st_dev) == "exfat"
    found, seen = [], set()
    with os.scandir(path) as entries:
        for entry in entries:
            if _LEFTOVER.fullmatch(entry.name) or entry.name in seen:
                found.append(entry.name)
            elif may_have_twins and is_photo_name(entry.name):
                seen.add(entry.name)
    return found


def recover(path: Path) -> Iterator[str]:
    """Yield a message for each thing done, and for each leftover that had to stay."""
    with Folder.at(path) as folder:
        for name in suspects(path):
            try:
                if leftover := _LEFTOVER.fullmatch(name):
                    with folder.open(name, "r+b") as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        yield f"{path}: {_clear(folder, WorkFile(name, file), leftover)}"
                else:
                    yield f"{path / name}: {_separate_twins(folder, name)}"
            except (BlockingIOError, FileNotFoundError):
                continue  # Its writer is alive, or has just finished.
            except (OSError, DcmdError) as error:
                yield f"{path / name}: an interrupted edit could not be cleared up: {error}"


def _clear(folder: Folder, work: WorkFile, leftover: re.Match[str]) -> str:
    name, size = leftover["photo"], os.fstat(work.file.fileno()).st_size
    if work.name.endswith(patch.JOURNAL_SUFFIX) and (name := _finish_patch(folder, work.file)):
        folder.remove(work.name)
        return f"finished the interrupted edit of {name}"
    if name and is_photo_name(name) and size == int(leftover["size"], 16):
        photo = folder.stat(name)
        if photo is None or photo.st_size == 0:  # fsck empties one of two files that share data.
            folder.replace(work, name)
            return f"gave {name} its name back after an interrupted edit"
        if photo.st_size == size and folder.is_fat and _unshare(folder, work, name):
            return f"moved {name} off the clusters that it shared with an interrupted edit"
    folder.remove(work.name)
    return f"removed {work.name}, left by an interrupted edit"


def _finish_patch(folder: Folder, file: BinaryIO) -> str | None:
    try:
        journal = msgspec.msgpack.decode(file.read(_LARGEST_JOURNAL), type=patch.Journal)
    except msgspec.DecodeError:
        return None  # The photo is not touched until its journal is whole.
    name = os.fsdecode(journal.name)
    status = folder.stat(name) if is_photo_name(name) and "/" not in name else None
    # Someone who may only add files to the folder must not get to edit the photos in it.
    if not status or os.fstat(file.fileno()).st_uid not in (0, os.geteuid(), status.st_uid):
        return None
    with folder.open(name, "r+b") as photo:
        return name if patch.finish(photo, journal) else None


def _unshare(folder: Folder, work: WorkFile, name: str) -> bool:
    """Remove a copy that equals its photo, for then both entries may point at the same clusters.

    That takes another program's sync in the middle of a rename, or a mount with `dirsync`.
    """
    with folder.open(name) as photo:
        while chunk := photo.read(_CHUNK):
            if chunk != work.file.read(_CHUNK):
                return False
        replace(folder, name, photo, [])
        folder.remove(work.name)
    os.fsync(folder.fd)  # vfat turns read-only when the second close frees the clusters again.
    return True


def _separate_twins(folder: Folder, name: str) -> str:
    """Deal with two exFAT entries of one name, as a rename leaves the old and the new copy."""
    stem, _, suffix = name.rpartition(".")
    aside = next(n for i in count(2) if not folder.stat(n := f"{stem}~{i}.{suffix}"))
    with folder.open(name) as file:
        folder.replace(WorkFile(name, file), aside)
        twin = folder.stat(name)
        if twin is None or twin.st_mtime_ns != os.fstat(file.fileno()).st_mtime_ns:
            return f"two different files had this name, so one is now {aside}"
        folder.remove(aside)
    return "removed its second copy, left by an interrupted edit"
