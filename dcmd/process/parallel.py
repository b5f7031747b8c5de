"""The pipeline on several cores: a process for each, all sharing the catalogue."""

import ctypes
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from multiprocessing.synchronize import Event
from pathlib import Path

from dcmd.base.errors import DcmdError
from dcmd.catalogue.database import Catalogue
from dcmd.config import Config
from dcmd.process.judge import Judge
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline

_SHARE = 24
"""The photos that a worker takes at a time."""
_LEAD = 12  # Only one worker can write, and each should have photos to judge while it waits.
_PR_SET_PDEATHSIG = 1

_pipeline_of_this_worker: Callable[[], Pipeline]
_stopping: Event


def process(
    paths: Sequence[str], config: Config, jobs: int, dry_run: bool, again: bool
) -> Generator[Outcome, None, None]:
    """Yield an outcome for each path, in order. No worker outlives this, or the process."""
    shares = [paths[start : start + _SHARE] for start in range(0, len(paths), _SHARE)]
    if (workers := min(jobs, len(shares))) <= 1:
        with Pipeline(config, dry_run, again) as pipeline:
            yield from pipeline.process_all(map(Path, paths), _LEAD)
        return
    Catalogue(config.state_dir, create=not dry_run).close()  # Made once, before anyone races to.
    # Loaded before the fork, the models take memory and processor cache once for all workers.
    open_pipeline = cache(partial(Pipeline, config, dry_run, again, Judge(config)))
    context = multiprocessing.get_context("fork")
    stopping = context.Event()
    pool = ProcessPoolExecutor(workers, context, _start, (open_pipeline, stopping, os.getpid()))
    try:
        for outcomes in pool.map(_process_share, shares):
            yield from outcomes
    except BrokenProcessPool as error:
        raise DcmdError("a worker was killed, perhaps for memory: try fewer --jobs") from error
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _start(open_pipeline: Callable[[], Pipeline], stopping: Event, parent: int) -> None:
    global _pipeline_of_this_worker, _stopping
    _pipeline_of_this_worker, _stopping = open_pipeline, stopping
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent lets the write in hand finish.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # See prctl(2).
    if os.getppid() != parent:
        os._exit(1)


def _process_share(paths: Sequence[str]) -> list[Outcome]:
    def until_stopped() -> Iterator[Path]:
        for path in paths:
            if _stopping.is_set():
                raise KeyboardInterrupt
            yield Path(path)

    return list(_pipeline_of_this_worker().process_all(until_stopped(), _LEAD))
