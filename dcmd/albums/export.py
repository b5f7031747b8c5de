"""Copy photos into folders, each with its RAW and sidecar files. No file is ever replaced."""

import filecmp
import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Literal

from dcmd.base.errors import DcmdError
from dcmd.formats.registry import is_photo_name
from dcmd.process.foreign import is_clutter


@dataclass(frozen=True)
class Copy:
    source: Path
    target: Path | None
    status: Literal["copied", "present", "failed"]
    """`present` if the target was there already, with the same bytes."""
    reason: str | None = None


class Exporter:
    def __init__(self) -> None:
        self._companions = lru_cache(maxsize=16)(_companions_by_stem)
        self._seen: dict[Path, set[str]] = defaultdict(set)

    def export(self, photo: Path, folder: Path) -> Iterator[Copy]:
        """Copy a JPEG and its companions. If a name is taken, they all get the same new one."""
        self._seen[photo.parent].add(photo.name)
        try:
            companions = self._companions(photo.parent).get(photo.stem.lower(), [])
            folder.mkdir(parents=True, exist_ok=True)
            targets = _free_names([photo, *(photo.with_name(name) for name in companions)], folder)
        except OSError as error:
            yield Copy(photo, None, "failed", f"{error.filename or photo}: {error.strerror}")
            return
        self._seen[photo.parent].update(companions)
        for source, target in targets.items():
            if os.path.lexists(target):
                yield Copy(source, target, "present")
                continue
            try:
                _copy_verified(source, target)
            except (OSError, DcmdError) as error:
                yield Copy(source, None, "failed", getattr(error, "strerror", None) or str(error))
            else:
                yield Copy(source, target, "copied")

    def left_behind(self, root: Path | None, destination: Path) -> Iterator[Path]:
        """Files that were not tried, such as videos: under `root`, or else beside the photos."""
        for top in [root.resolve()] if root else sorted(self._seen):
            for folder, folders, names in os.walk(top):
                folders[:] = sorted(f for f in folders if root and not is_clutter(Path(f)))
                if not Path(folder).is_relative_to(destination.resolve()):
                    others = set(names) - self._seen.get(Path(folder), set())
                    yield from (Path(folder, name) for name in sorted(others) if name[0] != ".")


def _companions_by_stem(folder: Path) -> dict[str, list[str]]:
    """IMG_1.CR3, IMG_1.CR3.xmp and IMG_1.JPG.xmp all go with IMG_1.JPG."""
    with os.scandir(folder) as entries:
        names = sorted(entry.name for entry in entries if entry.is_file(follow_symlinks=False))
    stems = {name.rpartition(".")[0].lower() for name in names if is_photo_name(name)}
    companions = defaultdict(list)
    for name in names:
        stem = "" if is_photo_name(name) else name.lower().rpartition(".")[0]
        while stem and stem not in stems:
            stem = stem.rpartition(".")[0]
        if stem:
            companions[stem].append(name)
    return companions


def _free_names(family: list[Path], folder: Path) -> dict[Path, Path]:
    """The first names under which each file is either missing or there already."""
    at = len(family[0].stem)
    marks = (f"-{number}" if number > 1 else "" for number in count(1))
    choices = ({f: folder / f"{f.name[:at]}{mark}{f.name[at:]}" for f in family} for mark in marks)
    return next(names for names in choices if all(_may_hold(*pair) for pair in names.items()))


def _may_hold(source: Path, target: Path) -> bool:
    if not os.path.lexists(target):
        return True
    return not target.is_symlink() and filecmp.cmp(source, target, shallow=False)


def _copy_verified(source: Path, target: Path) -> None:
    """The target's name appears only once the copy has been read back from the disk."""
    draft = target.with_name(f".dcmd-export-{secrets.token_hex(4)}")
    try:
        with source.open("rb") as original:
            stat = os.fstat(original.fileno())
            draft.touch(stat.st_mode & 0o666 | 0o600, exist_ok=False)
            with draft.open("wb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                with suppress(PermissionError):  # On FAT, only the mount's owner may set times.
                    os.utime(copy.fileno(), ns=(stat.st_atime_ns, stat.st_mtime_ns))
                os.fsync(copy.fileno())
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if not filecmp.cmp(source, draft, shallow=False):
            raise DcmdError("the copy differs from it: it has just changed, or the disk is failing")
        target.touch(exist_ok=False)  # Claims the name. FAT has no hard links to do it with.
        draft.replace(target)
        _sync(target)  # On FAT, this is what points the name at the data.
        _sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
