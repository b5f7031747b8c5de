"""What all requests share: one reader of the catalogue, and one thread for heavy work."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

import cv2
import msgspec

from dcmd.base.errors import ModelError
from dcmd.base.text import printable
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.config import Config
from dcmd.disk.safewrite import SafeWriter
from dcmd.learning.store import FILE, known_categories
from dcmd.process.corrections import Corrections
from dcmd.process.outcome import Outcome
from dcmd.review.pictures import MOST_DECODE_MB, path_of
from dcmd.review.shelves import Shelf, read_shelves
from dcmd.vision.evidence import CATEGORIES

_RECOUNT_SECONDS = 60  # Deleting a photo leaves no mark in the catalogue.

_Result = TypeVar("_Result")


class Desk:
    def __init__(self, config: Config) -> None:
        cv2.setNumThreads(1)
        self.config = config
        if config.rotate == "tag":  # Turning pixels needs the full allowance.
            memory_mb = min(config.decode_memory_mb, MOST_DECODE_MB)
            config = msgspec.structs.replace(config, decode_memory_mb=memory_mb)
        with ExitStack() as stack:
            self._catalogue = stack.enter_context(Catalogue(config.state_dir))
            self._corrections = stack.enter_context(Corrections(config))
            self._worker = stack.enter_context(ThreadPoolExecutor(1, "worker"))
            self._resources = stack.pop_all()
        self._lock = threading.Lock()
        self._shelves: tuple[int, list[Shelf]] = -1, []
        self._counted = 0.0
        self.tracks: deque[Path] = deque(maxlen=500)
        """The music that slideshows have lately been given. No other is served."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @contextmanager
    def catalogue(self) -> Iterator[Catalogue]:
        with self._lock:
            yield self._catalogue

    def in_turn(self, work: Callable[[], _Result]) -> _Result:
        """Run work that takes memory. One thread does it all, so that peaks never add up."""
        return self._worker.submit(work).result()

    def study(self, work: Callable[[Catalogue], _Result]) -> _Result:
        """Run long work on a connection of its own, so that the page stays live."""
        with Catalogue(self.config.state_dir) as catalogue:
            return self.in_turn(lambda: work(catalogue))

    def shelves(self) -> tuple[int, list[Shelf]]:
        """Return them with a number that changes whenever the catalogue does."""
        with self.catalogue() as catalogue:
            [(revision,)] = catalogue.sql.execute("PRAGMA data_version")
            if revision != self._shelves[0] or time.monotonic() > self._counted + _RECOUNT_SECONDS:
                self._shelves, self._counted = (revision, read_shelves(catalogue)), time.monotonic()
            return self._shelves

    def photos(self, ids: Sequence[int]) -> list[Photo]:
        with self.catalogue() as catalogue:
            return list(catalogue.select(Photo, f"WHERE id IN ({','.join('?' * len(ids))})", *ids))

    def categories(self) -> tuple[str, ...]:
        try:
            return _categories(
                self.config.state_dir, (self.config.state_dir / FILE).stat().st_mtime_ns
            )
        except (FileNotFoundError, ModelError):
            return CATEGORIES

    def change(self, photo: Photo, turn: int, category: str | None, undo: bool) -> Outcome:
        def work() -> Outcome:
            path = path_of(photo)
            for message in SafeWriter(self.config.state_dir).recover(path.parent):
                logging.getLogger(__name__).warning(printable(message))
            if undo:
                return self._corrections.undo(path, photo.fingerprint)
            return self._corrections.correct(path, turn, category, photo.fingerprint)

        return self.in_turn(work)


@lru_cache(maxsize=1)
def _categories(state_dir: Path, _mtime_ns: int) -> tuple[str, ...]:
    """The page asks every other second, and a learned model is large."""
    return tuple(known_categories(state_dir))
