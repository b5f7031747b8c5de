"""Writes copies, and has threads flush and verify them while the next original is being read."""

import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import chain
from posixpath import basename, dirname
from typing import NamedTuple

from msgspec.structs import replace

from dcmd.disk.create import Draft
from dcmd.ingest.copies import picture_hash
from dcmd.ingest.destination import Destination
from dcmd.ingest.medium import Original
from dcmd.ingest.naming import Home
from dcmd.ingest.record import Entry

AHEAD = 8
"""How many drafts may wait for the disk."""


class Job(NamedTuple):
    original: Original
    family: str
    draft: Draft
    entry: Future[Entry]
    """Comes once the copy has its name."""


class Copier:
    def __init__(self, destination: Destination) -> None:
        self._destination, self._jobs = destination, deque[Job]()
        self._threads = ThreadPoolExecutor(1 if destination.is_fat else 4, "copier")
        # On vfat, one file's sync in the middle of another's write would upset their order.
        self._ahead = 0 if destination.fstype == "vfat" else AHEAD

    def start(
        self, original: Original, chunks: Iterator[bytes], path: str, family: str, home: Home
    ) -> None:
        """Return once all of `chunks` is written."""
        destination, head = self._destination, next(chunks)
        destination.make_folder(dirname(path))
        target = destination.root / path
        draft = Draft(target, chain([head], chunks), original.mtime_ns, destination.like)
        entry = Entry.of(original, zlib.crc32(head), draft.sha256.hex(), path, home.place)
        earlier = [job.entry for job in self._jobs if job.family == family]
        finishing = self._threads.submit(_finish, draft, entry, earlier)
        self._jobs.append(Job(original, family, draft, finishing))

    def is_busy_with(self, family: str) -> bool:
        return any(job.family == family for job in self._jobs)

    def finished(self, wait_for_all: bool) -> Iterator[Job]:
        """Yield the jobs that have ended, waiting as long as is needed to make room for one."""
        allowed = 0 if wait_for_all else self._ahead
        while self._jobs and (len(self._jobs) > allowed or self._jobs[0].entry.done()):
            self._jobs[0].entry.exception()
            yield self._jobs.popleft()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for job in self._jobs:
            job.draft.close()


def _finish(draft: Draft, entry: Entry, earlier: list[Future[Entry]]) -> Entry:
    with closing(draft):
        draft.sync()
        draft.verify()
        with open(draft.fileno(), "rb", closefd=False) as file:
            picture = picture_hash(file, basename(entry.copy))
        wait(earlier)  # After a kill, a family is found again by its first file.
        draft.publish()
    return replace(entry, picture=picture)
