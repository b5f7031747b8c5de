"""A card or a watched folder: which of its photos are ready, and how far the work has got."""

import ctypes
import errno
import math
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from dcmd.base.text import printable
from dcmd.daemon import journal
from dcmd.daemon.inbox import Inbox
from dcmd.daemon.status import Progress, State
from dcmd.daemon.watch import Watch
from dcmd.disk.safewrite import SafeWriter
from dcmd.disk.volumes import NETWORK_TYPES, fstype_of
from dcmd.disk.writers import has_writer
from dcmd.process.finding import Finder, Left
from dcmd.process.outcome import Outcome

RETRY_SECONDS = 60.0
_STALLED_UPLOAD_SECONDS = 3600
_FAILING_DISK = {errno.EIO, errno.EROFS, errno.ENODEV, errno.ENXIO, errno.ENOMEDIUM, errno.EUCLEAN}
_SANDBOX_HINT = "`sudo dcmd install` opens the service's sandbox to the folders in the config"
_LIBC = ctypes.CDLL(None, use_errno=True)


class Source:
    def __init__(self, top: Path, progress: Progress, inbox: Inbox, finder: Finder) -> None:
        self._finder = finder
        self.top, self.progress, self._inbox = top, progress, inbox
        self._watch: Watch | None = None
        self._identity: tuple[int, int] | None = None
        self._scan: Iterator[Path] | None = None
        self._unscanned = self._taken = 0
        self._retry_due = math.inf
        self._halt: tuple[State, str] | None = None
        self._ending: tuple[State, str | None] | None = None

    @property
    def is_busy(self) -> bool:
        return self.due < math.inf

    @property
    def due(self) -> float:
        """When, by the monotonic clock, there is next something to do."""
        return 0.0 if self._scan else self._inbox.due

    def poll(self) -> None:
        """Notice what no event tells: the folder has come or been swapped, or a retry is due."""
        may_vanish = self.progress.kind == "folder" or self.progress.state == "missing"
        if time.monotonic() > self._retry_due or (may_vanish and self._identity != self._find()):
            self._inbox.request_rescan()

    def rescan_if_due(self, writer: SafeWriter, alive: Callable[[], None]) -> None:
        if self._scan or not self._inbox.take_rescan():
            return
        self.close()
        progress = self.progress
        self._identity, self._retry_due, self._halt = self._find(), math.inf, None
        self._taken = self._unscanned = progress.total = progress.done = 0
        progress.review = progress.skipped = progress.failed = 0
        progress.problem = None
        try:
            if self._check_usable():
                self._start_watching()  # Before the listing, so that nothing falls between them.
                for folder, _ in self._finder.walk(self.top):
                    for message in writer.recover(folder):
                        journal.warning(message)
                for _ in self._finder.find(self.top, lambda error: None):
                    self._unscanned += 1
                    alive()
                left = Left(lambda path, reason: journal.info(f"{path}: left alone: {reason}"))
                self._scan = self._finder.find(self.top, self._on_error, left)
        except OSError as error:
            self._stop("failed", f"it cannot be read: {error.strerror}")

    def take(self) -> tuple[Path, os.stat_result] | None:
        """Return the next photo that nobody is writing, or None if there is none just now."""
        while not self._halt:
            # Events come last: until the scan is through, it may yet find the same files.
            path = next(self._scan, None) if self._scan else None
            is_listed = path is not None
            if not is_listed:
                self._scan, self._unscanned, path = None, 0, self._inbox.take()
            if path is None:
                break
            self._unscanned = max(0, self._unscanned - 1)
            try:
                status = path.lstat()
            except OSError as error:
                self._on_error(error)
                continue
            if self._is_being_written(path, status, is_listed):
                self._inbox.add(path)
            elif stat.S_ISREG(status.st_mode):
                self._taken += 1
                self.progress.total = self._taken + self._unscanned + len(self._inbox)
                return path, status
        return None

    def record(self, outcome: Outcome, taken: os.stat_result) -> None:
        progress = self.progress
        progress.done += 1
        progress.changed += outcome.status == "changed"
        progress.skipped += outcome.status == "skipped"
        progress.review += outcome.review
        if outcome.status == "failed" and outcome.errno != errno.ENOENT:
            progress.failed += 1
            progress.problem = printable(f"{outcome.path.name}: {outcome.reason}")
        if outcome.errno in (errno.ENOSPC, errno.EDQUOT):
            progress.problem = "it is full, so some photos were left as they were"
            self._retry_later()
        elif outcome.errno in _FAILING_DISK:
            self._stop("failed", f"stopped at {outcome.path.name}: {outcome.reason}")
        with suppress(OSError):
            is_changed = outcome.status == "changed"
            self._inbox.mark_handled(outcome.path, outcome.path.lstat() if is_changed else taken)

    def finish(self) -> bool:
        """Leave `working`, once no photo is open. Return whether the ending is a new one."""
        try:
            if self.progress.kind == "card" and self._identity:
                _flush(self.top)
            if not self._halt:
                self._check_usable()  # The kernel makes a volume read-only when it meets damage.
        except OSError as error:
            self._stop("failed", f"it cannot be flushed: {error.strerror}")
        self.progress.total = self._taken
        self.progress.state, self.progress.problem = self._halt or ("done", self.progress.problem)
        before, self._ending = self._ending, (self.progress.state, self.progress.problem)
        return self._ending != before

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = self._scan = None

    def _find(self) -> tuple[int, int] | None:
        try:
            status = self.top.lstat()  # A card's DCIM may be a symlink to anywhere.
        except OSError:
            return None
        return (status.st_dev, status.st_ino) if stat.S_ISDIR(status.st_mode) else None

    def _check_usable(self) -> bool:
        is_card = self.progress.kind == "card"
        hint = f" ({_SANDBOX_HINT})" if journal.under_systemd() and not is_card else ""
        if not self._find():
            missing = f"left alone, since it has no folder {self.top.name}"
            self._stop("missing", missing if is_card else f"there is no such folder{hint}")
        elif os.statvfs(self.top).f_flag & os.ST_RDONLY:
            self._stop("read-only", f"it is {'locked or ' * is_card}read-only{hint}")
        return not self._halt

    def _start_watching(self) -> None:
        if fstype_of(self.top.stat().st_dev) in NETWORK_TYPES:
            self._retry_later()  # Other machines' writes raise no events.
        try:
            self._watch = Watch(self.top, self._inbox, self._finder)
        except OSError as error:
            journal.warning(f"{self.top} cannot be watched for new photos: {error}")
            self._retry_later()

    def _is_being_written(self, path: Path, status: os.stat_result, is_listed: bool) -> bool:
        age = time.time() - status.st_ctime  # Negative where a camera's clock is ahead of ours.
        if abs(age) < self._inbox.delay:
            return True
        return (not is_listed or abs(age) < _STALLED_UPLOAD_SECONDS) and has_writer(path)

    def _on_error(self, error: OSError) -> None:
        if error.errno in _FAILING_DISK:
            self._stop("failed", f"stopped at {error.filename}: {error.strerror}")
        elif error.errno != errno.ENOENT:
            journal.warning(f"{error.filename}: {error.strerror}")

    def _stop(self, state: State, problem: str) -> None:
        self.close()
        self._inbox.clear()
        self._halt = self._halt or (state, printable(problem))
        if state != "missing":
            self._retry_later()

    def _retry_later(self) -> None:
        """Only a folder: a card that was called safe to remove may be leaving its slot."""
        if self.progress.kind == "folder":
            self._retry_due = time.monotonic() + RETRY_SECONDS


def _flush(folder: Path) -> None:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstatvfs(fd).f_flag & os.ST_RDONLY:
            return
        if _LIBC.syncfs(fd):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        os.fsync(fd)  # On FAT, only this tells the card to empty its own cache.
    finally:
        os.close(fd)
