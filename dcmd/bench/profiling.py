"""Time the real pipeline on copies of photos, beside a plain decode and a plain copy of each."""

import os
import re
import resource
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from operator import sub
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import msgspec
import numpy as np

from dcmd.base.images import turned
from dcmd.bench import samples
from dcmd.config import Config
from dcmd.formats.decoder import decode_reference
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline


class Cost(NamedTuple):
    """What a piece of work took. The byte counts include the catalogue: see proc_pid_io(5)."""

    ms: float = 0
    cpu_ms: float = 0
    """Of all threads and child processes."""
    main_thread_ms: float = 0
    """The CPU time of the thread that decides. Another one writes."""
    queued_ms: float = 0
    """Spent waiting for a processor that other programs had."""
    bytes_read: int = 0
    bytes_written: int = 0
    disk_bytes_read: int = 0
    """What reached the disk: with the kernel's reading ahead, and without what it had cached."""
    disk_bytes_written: int = 0

    @classmethod
    def so_far(cls) -> Self:
        io = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        threads = Path("/proc/self/task").glob("*/schedstat")
        return cls(
            ms=1000 * time.perf_counter(),
            cpu_ms=1000 * (time.process_time() + children.ru_utime + children.ru_stime),
            main_thread_ms=1000 * time.thread_time(),
            queued_ms=sum(int(thread.read_text().split()[1]) for thread in threads) / 1e6,
            bytes_read=int(io["rchar"]),
            bytes_written=int(io["wchar"]),
            disk_bytes_read=int(io["read_bytes"]),
            disk_bytes_written=int(io["write_bytes"]),
        )

    @classmethod
    def since(cls, start: "Cost") -> Self:
        return cls._make(map(sub, cls.so_far(), start))

    @property
    def io_ms(self) -> float:
        return max(self.ms - self.cpu_ms - self.queued_ms, 0)


class Measurement(NamedTuple):
    outcome: Outcome
    size: int = 0
    cost: Cost = Cost()
    copy: Cost = Cost()
    """Of a copy with fsync."""
    decode: Cost | None = None
    """Of a plain decode at 1/8 scale, if the format has one."""
    is_rewritten: bool = False
    """Whether the edit replaced the file with a copy."""


def measure(paths: Iterable[Path], config: Config, scratch: Path) -> Iterator[Measurement]:
    """Copy each photo into `scratch` and process it there, with a catalogue of its own."""
    config = msgspec.structs.replace(config, state_dir=scratch / "state")
    # The baselines run in another process, so that the peak memory of this one is dcmd's alone.
    with ProcessPoolExecutor(1) as other:
        other.submit(cv2.setNumThreads, 1).result()
        with Pipeline(config, again=True) as pipeline:
            for number, path in enumerate(paths):
                (folder := scratch / str(number)).mkdir()
                copy, baselines = folder / path.name, None
                with (failure := Outcome(path)).catching():
                    baselines = other.submit(_baselines, path, copy).result()
                if baselines:
                    before, start = copy.stat(), Cost.so_far()
                    outcome = pipeline.process(copy)
                    cost, outcome.path = Cost.since(start), path
                    is_rewritten = copy.stat().st_ino != before.st_ino
                    yield Measurement(outcome, before.st_size, cost, *baselines, is_rewritten)
                else:
                    yield Measurement(failure)
                shutil.rmtree(folder)


def draw_photos(folder: Path, count: int) -> list[Path]:
    """Write 12 MP camera files, one in ten sideways."""
    paths = [folder / f"drawn-{number:02}.jpg" for number in range(count)]
    with ProcessPoolExecutor(1) as other:
        list(other.map(_draw_photo, paths, range(count)))
    return paths


def summarise(measurements: Sequence[Measurement]) -> dict[str, float | None]:
    """A figure that needs a plain decode is None if no photo has one."""
    costs = [m.cost for m in measurements]
    figures = {
        "median_ms": np.median([cost.ms for cost in costs]),
        "p95_ms": np.percentile([cost.ms for cost in costs], 95),
        "mean_cpu_ms": np.mean([cost.cpu_ms for cost in costs]),
        "mean_io_ms": np.mean([cost.io_ms for cost in costs]),
        "median_decide_ms": np.median([cost.main_thread_ms for cost in costs]),
        "median_copy_ms": np.median([m.copy.ms for m in measurements]),
        "peak_memory_mb": peak_memory_mb(os.getpid()),
    }
    rows = [
        (m.cost.main_thread_ms, m.decode.cpu_ms, m.cost.ms, m.decode.ms + m.copy.ms)
        for m in measurements
        if m.decode
    ]
    decide, decode, job, decode_and_copy = np.array(rows or [(np.nan, np.nan, np.nan, np.nan)]).T
    figures |= {
        "median_decode_ms": np.median(decode),
        "median_decide_to_decode": np.median(decide) / np.median(decode),
        "mean_decide_to_decode": decide.sum() / decode.sum(),
        "job_to_decode_and_copy": job.sum() / decode_and_copy.sum(),
    }
    return {name: None if np.isnan(x) else round(float(x), 2) for name, x in figures.items()}


def peak_memory_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def _draw_photo(path: Path, seed: int) -> None:
    picture = samples.drawn_landscape(400, 300, seed)
    if seed % 10 == 9:
        picture = turned(samples.drawn_landscape(300, 400, seed), 270)
    large = samples.enlarged(picture, (4000, 3000), seed)
    path.write_bytes(samples.camera_file(large, datetime(2024, 6, 1, 12, seed % 60)))


def _baselines(path: Path, copy: Path) -> tuple[Cost, Cost | None]:
    """Return the costs of copying and of decoding. The copy is not left in the page cache."""
    start = Cost.so_far()
    shutil.copyfile(path, copy)
    with copy.open("rb") as file:
        os.fsync(file.fileno())
        copying = Cost.since(start)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        start = Cost.so_far()
        decoding = Cost.since(start) if decode_reference(file) else None
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return copying, decoding
