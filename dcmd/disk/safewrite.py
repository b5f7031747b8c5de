"""Apply an edit durably, or leave the file as it was. docs/safety.md states the guarantee."""

import fcntl
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dcmd.base.errors import RefusedError
from dcmd.base.splice import FileChangedError, Splice
from dcmd.disk import patch, recovery
from dcmd.disk.folder import Folder, version
from dcmd.disk.replace import replace
from dcmd.disk.walk import is_ignored_folder
from dcmd.disk.writers import has_writer


class SafeWriter:
    def __init__(self, state_dir: Path) -> None:
        self._lock_file = state_dir / "edit.lock"
        self._thread = threading.local()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other threads and processes with this state folder from editing. Re-entrant."""
        if getattr(self._thread, "holds_lock", False):
            yield
            return
        self._lock_file.parent.mkdir(parents=True, exist_ok=True)
        with self._lock_file.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._thread.holds_lock = True
            try:
                yield
            finally:
                self._thread.holds_lock = False

    def check_writable(self, path: Path, seen: os.stat_result) -> None:
        """Raise RefusedError for a file that no edit may touch.

        Hard links pass, since only an edit that needs a copy would split them.
        """
        if os.statvfs(path).f_flag & os.ST_RDONLY:
            raise RefusedError("it is on a read-only volume")
        if not seen.st_mode & 0o222:  # FAT shows a camera's protect flag this way.
            raise RefusedError("it is write-protected")
        if not all(os.access(p, os.W_OK, effective_ids=True) for p in (path, path.parent)):
            raise RefusedError("this user may not write to it or to its folder")

    def rewrite(
        self, path: Path, splices: Sequence[Splice], seen: os.stat_result, backwards: bool = False
    ) -> None:
        """Apply `splices` to the file that `seen` describes, keeping its attributes and mtime.

        Same-size splices must leave a valid file after each one when applied from last to first,
        or from first to last if `backwards`.
        """
        with self.exclusive(), Folder.at(path.parent) as folder:
            self.check_writable(path, seen)
            if has_writer(path):  # Its further writes would go to the file that we replace.
                raise FileChangedError
            with folder.open(path.name, "r+b") as photo:
                _claim(photo, seen, folder.is_fat)
                if (steps := patch.plan(photo, splices, backwards)) is None:
                    replace(folder, path.name, photo, splices)
                else:
                    patch.patch(folder, path.name, photo, steps)

    def recover(self, folder: Path) -> list[str]:
        """Finish or roll back interrupted edits in one folder, and return messages for the log."""
        try:
            if not recovery.suspects(folder):
                return []
            with self.exclusive():
                return list(recovery.recover(folder))
        except OSError as error:
            return [f"{folder} could not be checked for interrupted edits: {error.strerror}"]

    def recover_tree(self, root: Path) -> list[str]:
        messages, waiting = [], [root]
        while waiting:
            folder = waiting.pop()
            messages += self.recover(folder)
            with suppress(OSError), os.scandir(folder) as entries:  # `recover` has reported it.
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False) and not is_ignored_folder(entry.name):
                        waiting.append(Path(entry))
        return messages


def _claim(photo: BinaryIO, seen: os.stat_result, is_fat: bool) -> None:
    """Lock out a dcmd with another state folder, and make sure that this is the file seen."""
    try:
        fcntl.flock(photo, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FileChangedError from None
    now = os.fstat(photo.fileno())
    if is_fat:  # Inode numbers and ctime last only while the kernel has the file cached.
        fields = "st_size", "st_mtime_ns", "st_mode"
        is_same = all(getattr(now, field) == getattr(seen, field) for field in fields)
    else:
        is_same = version(now) == version(seen)
    if not is_same:
        raise FileChangedError
