"""The pipeline on several cores: a process for each, all sharing the catalogue."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

from dcmd.config import Config
from dcmd.errors import DcmdError
from dcmd.outcome import Outcome
from dcmd.pipeline import Pipeline
from dcmd.storage.catalogue import Catalogue

_BATCH = 24
_LEAD = 12  # Workers write in turn, and each should have photos to judge while it waits.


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
    with ProcessPoolExecutor(
        min(jobs, len(batches)),
        multiprocessing.get_context("fork"),
        # Ctrl-C is for the parent, which lets the batches in hand finish.
        initializer=partial(signal.signal, signal.SIGINT, signal.SIG_IGN),
    ) as pool:
        try:
            for outcomes in pool.map(partial(_process_batch, config, dry_run, again), batches):
                yield from outcomes
        except BrokenProcessPool as error:
            raise DcmdError("a worker was killed, perhaps for memory: try fewer --jobs") from error


_pipeline_of_this_worker: Callable[[Config, bool, bool], Pipeline] = cache(Pipeline)


def _process_batch(
    config: Config, dry_run: bool, again: bool, paths: Sequence[str]
) -> list[Outcome]:
    pipeline = _pipeline_of_this_worker(config, dry_run, again)
    return list(pipeline.process_all(map(Path, paths), _LEAD))
