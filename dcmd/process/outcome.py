"""What happened to one file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dcmd.base.errors import DcmdError, RefusedError
from dcmd.catalogue.records import Photo

Status = Literal["changed", "unchanged", "skipped", "failed"]


@dataclass
class Outcome:
    path: Path
    status: Status = "unchanged"
    reason: str | None = None
    category: str | None = None
    best_turn: int | None = None
    turn: int = 0
    confidence: float | None = None
    keyword: str | None = None
    """The keyword that this run added."""
    review: bool = False
    """Whether a person should look at the photo."""
    route: Literal["known", "preview", "pixels", "none"] = "none"
    """What the answer came from: the catalogue, the embedded preview or the picture itself."""
    errno: int | None = None
    """Set where a system call on the photo failed, so that a daemon can tell a failing card."""
    is_state_fault: bool = False
    """Whether it failed because of the state directory, so that a later try may succeed."""
    stages: dict[str, float] = field(default_factory=dict)
    """Milliseconds in each stage."""

    @property
    def ms(self) -> float:
        return sum(self.stages.values())

    def report(self, photo: Photo) -> None:
        """Take over what a record says."""
        self.category, self.reason, self.review = photo.category, photo.reason, bool(photo.review)
        self.best_turn, self.confidence = photo.best_turn, photo.confidence
        if photo.skipped:
            self.status = "skipped"

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.stages[stage] = self.stages.get(stage, 0) + 1000 * (time.perf_counter() - start)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Turn whatever goes wrong with this file into its outcome, so that the rest go on."""
        try:
            yield
        except Exception as error:
            self.status = "skipped" if isinstance(error, RefusedError) else "failed"
            self.turn, self.keyword = 0, None
            match error:
                case DcmdError():
                    self.reason = str(error)
                case OSError():
                    self.reason, self.errno = error.strerror or str(error), error.errno
                case sqlite3.Error():
                    self.reason = f"the catalogue cannot be used: {error}"
                    self.is_state_fault = True
                case _:
                    self.reason = f"a fault in dcmd: {error!r}"
