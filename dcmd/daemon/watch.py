"""Turns inotify events under one folder into entries of an inbox."""

import os
import time
from pathlib import Path
from typing import Any

from watchdog import events
from watchdog.observers.api import EventQueue, ObservedWatch
from watchdog.observers.inotify import InotifyEmitter

from dcmd.daemon.inbox import Inbox
from dcmd.formats.registry import is_photo_name
from dcmd.process.finding import Finder

STORM = 5000
"""So many events without a second's pause end the watch, and a rescan starts a new one."""
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watch(EventQueue):
    """Stands in for watchdog's event queue, which has no bound, and so stores nothing itself.

    The emitter has unbounded queues too. Stopping it in a storm is what empties those.
    """

    def __init__(self, top: Path, inbox: Inbox, finder: Finder) -> None:
        super().__init__()
        self._top, self._inbox, self._finder = top, inbox, finder
        self._events, self._last_event = 0, 0.0
        watch = ObservedWatch(top, recursive=True)
        self._emitter = InotifyEmitter(self, watch, event_filter=_WANTED)
        self._emitter.start()

    def close(self) -> None:
        self._emitter.stop()

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        if not self._emitter.should_keep_running():
            return
        event, now = item[0], time.monotonic()
        self._events = self._events + 1 if now - self._last_event < 1 else 1
        self._last_event = now
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        # Only lost events, and the deletion of the folder itself, name the top.
        if self._events > STORM or path == self._top:
            self.close()
            self._inbox.request_rescan()
        elif event.is_directory or not is_photo_name(path.name):
            return
        elif not self._finder.reason_to_leave(path, self._top):
            self._inbox.add(path)
