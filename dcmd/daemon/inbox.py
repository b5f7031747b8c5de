"""The bounded queue of files that events have named."""

import math
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

from dcmd.disk.folder import version

CAPACITY = 1000


class Inbox:
    """Holds each file until it has been quiet for a while. Too many turn into one rescan."""

    def __init__(self, delay: float, wake: Callable[[], None]) -> None:
        self.delay = delay
        self._wake = wake
        self._lock = threading.Lock()
        self._due: OrderedDict[Path, float] = OrderedDict()
        self._handled: OrderedDict[Path, tuple[int, ...]] = OrderedDict()
        self._rescan_due: float | None = time.monotonic()

    def __len__(self) -> int:
        return len(self._due)

    @property
    def due(self) -> float:
        """When, by the monotonic clock, there is next something to take. Infinite if empty."""
        with self._lock:
            first = next(iter(self._due.values()), math.inf)
            return first if self._rescan_due is None else self._rescan_due

    def add(self, path: Path) -> None:
        with self._lock:
            if self._rescan_due is not None or self._is_handled(path):
                return
            # A file that is held open comes back at once, which must not become a busy loop.
            self._due[path] = time.monotonic() + max(self.delay, 0.1)
            self._due.move_to_end(path)
        if len(self._due) > CAPACITY:
            self.request_rescan()
        self._wake()

    def mark_handled(self, path: Path, status: os.stat_result) -> None:
        """Ignore events for this version of a file, such as those from dcmd's own write."""
        with self._lock:
            self._handled[path] = version(status)
            self._handled.move_to_end(path)
            if len(self._handled) > CAPACITY:
                self._handled.popitem(last=False)
            if path in self._due and self._is_handled(path):
                del self._due[path]

    def take(self) -> Path | None:
        with self._lock:
            if next(iter(self._due.values()), math.inf) > time.monotonic():
                return None
            return self._due.popitem(last=False)[0]

    def request_rescan(self) -> None:
        with self._lock:
            self._due.clear()
            if self._rescan_due is None:
                self._rescan_due = time.monotonic() + self.delay
        self._wake()

    def take_rescan(self) -> bool:
        with self._lock:
            if self._rescan_due is None or self._rescan_due > time.monotonic():
                return False
            self._rescan_due = None
            self._handled.clear()
            return True

    def clear(self) -> None:
        with self._lock:
            self._due.clear()
            self._rescan_due = None

    def _is_handled(self, path: Path) -> bool:
        try:
            return self._handled.get(path) == version(path.lstat())
        except OSError:
            return True  # It is gone again.
