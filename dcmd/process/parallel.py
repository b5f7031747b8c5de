"""The pipeline on several cores: a process for each, all sharing the catalogue."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

from dcmd.base.errors import DcmdError
from dcmd.catalogue.database import Catalogue
from dcmd.config import Config
from dcmd.process.judge import Judge
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline

_BATCH = 24
_LEAD = 12  # Workers write in turn, and each should have photos to judge while it waits.

_pipeline_of_this_worker: Callable[[], Pipeline]


def process(
    paths: Sequence[str], config: Config, jobs: int, dry_run: bool, again: bool
) -> Iterator[Outcome]:
    """Yield an outcome for each path, in order."""
    batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
    if min(jobs, len(batches)) <= 1:
        with Pipeline(config, dry_run, again) as pipeline:
            yield from pipeline.process_all(map(Path, paths), _LEAD)
        return
    Catalogue(config.state_dir, create=not dry_run).close()  # Made once, before anyone races to.
    # Loaded before the fork, the models take memory and processor cache once for all workers.
    open_pipeline = cache(partial(Pipeline, config, dry_run, again, Judge(config)))
    with ProcessPoolExecutor(
        min(jobs, len(batches)), multiprocessing.get_context("fork"), _start, (open_pipeline,)
    ) as pool:
        try:
            for outcomes in pool.map(_process_batch, batches):
                yield from outcomes
        except BrokenProcessPool as error:
            raise DcmdError("a worker was killed, perhaps for memory: try fewer --jobs") from error


def _start(open_pipeline: Callable[[], Pipeline]) -> None:
    global _pipeline_of_this_worker
    _pipeline_of_this_worker = open_pipeline
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent lets its batch finish.


def _process_batch(paths: Sequence[str]) -> list[Outcome]:
    return list(_pipeline_of_this_worker().process_all(map(Path, paths), _LEAD))
