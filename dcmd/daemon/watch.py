"""Turns inotify events under one folder into entries of an inbox."""

import errno
from collections.abc import Callable
from pathlib import Path

from inotify_simple import INotify, flags

from dcmd.daemon.inbox import Inbox
from dcmd.formats.registry import is_photo_name
from dcmd.process.finding import Finder

_ARRIVALS = flags.CREATE | flags.CLOSE_WRITE | flags.MOVED_TO
_MASK = _ARRIVALS | flags.ONLYDIR | flags.DONT_FOLLOW


class Watch:
    """Watches the folders that `finder` looks in. Events wait in the kernel's bounded queue.

    Raises OSError when the kernel's limit on watches is reached.
    """

    def __init__(self, top: Path, inbox: Inbox, finder: Finder, alive: Callable[[], None]) -> None:
        self._top, self._inbox, self._finder, self._alive = top, inbox, finder, alive
        self._inotify = INotify()
        self._folders: dict[int, Path] = {}
        try:
            self._add_tree(top, is_new=False)
        except OSError:
            self.close()
            raise

    def fileno(self) -> int:
        return int(self._inotify.fileno())

    def close(self) -> None:
        self._inotify.close()

    def read_events(self) -> None:
        for number, mask, _, name in self._inotify.read(timeout=0):
            folder = self._folders.get(number)
            if mask & flags.IGNORED:  # The folder has been deleted.
                self._folders.pop(number, None)
            if mask & flags.Q_OVERFLOW or (mask & flags.IGNORED and folder == self._top):
                self._inbox.request_rescan()
            elif folder and mask & _ARRIVALS and not self._inbox.awaits_rescan:
                if not mask & flags.ISDIR:
                    self._offer(folder / name)
                elif not self._finder.reason_to_leave(folder / name / "any", self._top):
                    self._add_tree(folder / name, is_new=True)

    def _add_tree(self, root: Path, is_new: bool) -> None:
        """A folder is listed before it is watched, so list again until no new folder turns up."""
        has_grown = True
        while has_grown:
            has_grown = False
            for folder, names in self._finder.walk(root):
                has_grown |= self._add_folder(folder)
                for name in names if is_new else ():
                    self._offer(folder / name)
                self._alive()

    def _add_folder(self, folder: Path) -> bool:
        try:
            number = self._inotify.add_watch(folder, _MASK)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                raise OSError(error.errno, "fs.inotify.max_user_watches is too low") from None
            return False  # It is gone again, or the listing reports what is wrong with it.
        is_new = number not in self._folders
        self._folders[number] = folder  # One that has moved keeps its number.
        return is_new

    def _offer(self, path: Path) -> None:
        is_wanted = is_photo_name(path.name) and not self._inbox.awaits_rescan
        if is_wanted and not self._finder.reason_to_leave(path, self._top):
            self._inbox.add(path)
