"""Feeds the photos of one source at a time through the pipeline."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from dcmd.config import Config
from dcmd.daemon import journal
from dcmd.daemon.memory import release_free_memory
from dcmd.daemon.quarantine import Quarantine
from dcmd.daemon.source import Source
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline

OpenPipeline = Callable[[Config], Pipeline]

_TIME_SLICE_SECONDS = 5.0
"""How long one source may keep the others waiting."""


class Worker:
    def __init__(
        self, pipeline: Pipeline, quarantine: Quarantine, alive: Callable[[], None]
    ) -> None:
        self._pipeline, self._quarantine, self._alive = pipeline, quarantine, alive

    def work_on(self, source: Source, is_interrupted: Callable[[], bool]) -> None:
        """Work for one time slice, or until `source` has no photo ready. None is left open."""
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        in_hand: deque[os.stat_result] = deque()
        suspects = []

        def photos() -> Iterator[Path]:
            while time.monotonic() < deadline and not is_interrupted() and (photo := source.take()):
                path, status = photo
                if self._quarantine.is_suspect(path, status):
                    suspects.append(photo)
                else:
                    self._quarantine.begin(path, status)
                    in_hand.append(status)
                    yield path

        for outcome in self._pipeline.process_all(photos()):
            self._quarantine.end()
            self._record(source, outcome, in_hand.popleft())
        for path, status in suspects:
            self._record(source, self._process_alone(path, status), status)
        release_free_memory()

    def _process_alone(self, path: Path, status: os.stat_result) -> Outcome:
        if self._quarantine.is_poison(path, status):
            reason = f"it stopped the daemon twice; to try again, see {self._quarantine.file}"
            return Outcome(path, "skipped", reason)
        self._quarantine.begin(path, status)
        outcome = self._pipeline.process(path)
        self._quarantine.end()
        return outcome

    def _record(self, source: Source, outcome: Outcome, taken: os.stat_result) -> None:
        source.record(outcome, taken)
        journal.log_outcome(outcome, taken)
        self._alive()
