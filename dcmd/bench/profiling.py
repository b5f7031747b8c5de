"""Time the real pipeline on copies of photos, beside what it has to beat."""

import os
import resource
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import msgspec
import numpy as np

from dcmd.base.images import turned
from dcmd.bench import samples
from dcmd.config import Config
from dcmd.process.outcome import Outcome
from dcmd.process.pipeline import Pipeline

_WRITING_STAGES = ("write", "record")


@dataclass(frozen=True)
class Measurement:
    outcome: Outcome
    decode_ms: float = 0
    """A plain decode at 1/8 scale."""
    copy_ms: float = 0
    """A copy with fsync."""
    bytes_read: int = 0
    bytes_written: int = 0

    @property
    def decide_ms(self) -> float:
        return sum(ms for stage, ms in self.outcome.stages.items() if stage not in _WRITING_STAGES)


def measure(paths: Iterable[Path], config: Config, scratch: Path) -> Iterator[Measurement]:
    """Copy each photo into `scratch` and process it there, with a catalogue of its own."""
    config = msgspec.structs.replace(config, state_dir=scratch / "state")
    # The baselines run in another process, so that the peak memory of this one is dcmd's alone.
    with ProcessPoolExecutor(1) as other:
        other.submit(cv2.setNumThreads, 1).result()
        with Pipeline(config, again=True) as pipeline:
            for number, path in enumerate(paths):
                copy, baselines = scratch / f"{number}.jpg", None
                with (failure := Outcome(path)).catching():
                    baselines = other.submit(_baselines, path, copy).result()
                if baselines:
                    before = _bytes_so_far()
                    outcome = pipeline.process(copy)
                    outcome.path = path
                    yield Measurement(outcome, *baselines, *(_bytes_so_far() - before).tolist())
                else:
                    yield Measurement(failure)
                copy.unlink(missing_ok=True)


def draw_photos(folder: Path, count: int) -> list[Path]:
    """Write 12 MP camera files, one in ten sideways."""
    paths = [folder / f"drawn-{number:02}.jpg" for number in range(count)]
    with ProcessPoolExecutor(1) as other:
        list(other.map(_draw_photo, paths, range(count)))
    return paths


def summarise(measurements: Sequence[Measurement]) -> dict[str, float]:
    decide, total, decode, copy = np.array(
        [(m.decide_ms, m.outcome.ms, m.decode_ms, m.copy_ms) for m in measurements]
    ).T
    figures = {
        "median_ms": np.median(total),
        "p95_ms": np.percentile(total, 95),
        "median_decide_ms": np.median(decide),
        "median_decode_ms": np.median(decode),
        "median_copy_ms": np.median(copy),
        "median_decide_to_decode": np.median(decide) / np.median(decode),
        "mean_decide_to_decode": decide.sum() / decode.sum(),
        "job_to_decode_and_copy": total.sum() / (decode + copy).sum(),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    return {name: round(float(value), 2) for name, value in figures.items()}


def _draw_photo(path: Path, seed: int) -> None:
    picture = samples.drawn_landscape(400, 300, seed)
    if seed % 10 == 9:
        picture = turned(samples.drawn_landscape(300, 400, seed), 270)
    large = samples.enlarged(picture, (4000, 3000), seed)
    path.write_bytes(samples.camera_file(large, datetime(2024, 6, 1, 12, seed % 60)))


def _baselines(path: Path, copy: Path) -> tuple[float, float]:
    """Return the milliseconds to decode and to copy. Neither leaves the copy in the page cache."""
    start = time.perf_counter()
    shutil.copyfile(path, copy)
    with copy.open("rb") as file:
        os.fsync(file.fileno())
        copy_ms = 1000 * (time.perf_counter() - start)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        start = time.perf_counter()
        cv2.imread(f"/proc/self/fd/{file.fileno()}", cv2.IMREAD_REDUCED_COLOR_8)
        decode_ms = 1000 * (time.perf_counter() - start)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return decode_ms, copy_ms


def _bytes_so_far() -> np.ndarray:
    """What this process has read and written, the catalogue included: see proc_pid_io(5)."""
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(counters["rchar"]), int(counters["wchar"])])
