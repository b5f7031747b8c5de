"""What all requests share: one reader of the catalogue, and one thread for heavy work."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

import cv2
import msgspec

from dcmd.base.errors import ModelError
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.config import Config
from dcmd.learning.store import FILE, known_categories
from dcmd.process.corrections import Corrections
from dcmd.process.finding import Finder
from dcmd.process.folders import path_of
from dcmd.process.outcome import Outcome
from dcmd.process.wording import Wording
from dcmd.review.cards import CardAccess
from dcmd.review.collections import Collection, read_collections
from dcmd.review.pictures import MOST_DECODE_MB
from dcmd.vision.evidence import CATEGORIES

_RECOUNT_SECONDS = 60  # Deleting a photo leaves no mark in the catalogue.

_Result = TypeVar("_Result")


class Backend:
    def __init__(self, config: Config) -> None:
        cv2.setNumThreads(1)
        self.config, self.wording = config, Wording(config.keywords)
        if config.rotate == "tag":  # Turning pixels needs the full allowance.
            memory_mb = min(config.decode_memory_mb, MOST_DECODE_MB)
            config = msgspec.structs.replace(config, decode_memory_mb=memory_mb)
        self._config_of_changes, self._finder = config, Finder(config)
        with ExitStack() as stack:
            self._catalogue = stack.enter_context(Catalogue(config.state_dir))
            self._cards = stack.enter_context(closing(CardAccess(config.state_dir)))
            self._worker = stack.enter_context(ThreadPoolExecutor(1, "worker"))
            self._resources = stack.pop_all()
        self._lock = threading.Lock()
        self._collections: tuple[int, list[Collection]] = -1, []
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

    def heavy_work(self, work: Callable[[], _Result]) -> _Result:
        """Run work that takes memory. One thread does it all, so that peaks never add up."""
        return self._worker.submit(work).result()

    def long_query(self, work: Callable[[Catalogue], _Result]) -> _Result:
        """Run long work on a connection of its own, so that the page stays live."""
        with Catalogue(self.config.state_dir) as catalogue:
            return self.heavy_work(lambda: work(catalogue))

    def collections(self) -> tuple[int, list[Collection]]:
        """Return them with a number that changes whenever the catalogue does."""
        with self.catalogue() as catalogue:
            revision = catalogue.revision()
            if (
                revision != self._collections[0]
                or time.monotonic() > self._counted + _RECOUNT_SECONDS
            ):
                self._collections, self._counted = (
                    (revision, read_collections(catalogue)),
                    time.monotonic(),
                )
            return self._collections

    def photos(self, ids: Sequence[int]) -> list[Photo]:
        with self.catalogue() as catalogue:
            return list(catalogue.photos(ids))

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
            if not undo and (reason := self._finder.reason_to_leave(path)):
                return Outcome(path, "skipped", reason)
            with self._cards.changing(path), Corrections(self._config_of_changes) as person:
                if undo:
                    return person.undo(path, saw=photo)
                return person.correct(path, turn, category, saw=photo)

        return self.heavy_work(work)


@lru_cache(maxsize=1)
def _categories(state_dir: Path, _mtime_ns: int) -> tuple[str, ...]:
    """The page asks every other second, and a learned model is large."""
    return tuple(known_categories(state_dir))
