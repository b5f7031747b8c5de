#!/usr/bin/env python3
"""Measure dcmd's speed and memory with default settings. docs/speed.md explains each figure.

Run it on an idle machine. The scale part needs 25 GB in the scratch folder.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import click
import cv2

from dcmd.base.images import Image, turned
from dcmd.bench import profiling, samples
from dcmd.config import Config
from dcmd.daemon.status import read_status
from dcmd.process.pipeline import Pipeline
from dcmd.training.photos import Photo, read_photos

DCMD = [sys.executable, "-m", "dcmd"]
PARTS = ("speed", "preview", "jobs", "scale")
RUNS = 9
"""Of the few camera files, since one slow photo moves their mean. The median run counts."""
START = datetime(2024, 6, 1)
Shots = dict[Path, tuple[Photo, int]]
"""For each file, the photo that it shows and the turn that it needs."""


def show(name: str, **figures: object) -> None:
    print(json.dumps({"part": name, **figures}), flush=True)


def shoot(photo: Photo, number: int) -> tuple[Image, int]:
    """One in ten is a tall shot, lying on its side in a wide frame."""
    image = photo.load()
    if number % 10 != 9:
        return image, 0
    width = min(image.shape[1], len(image) * 3 // 4)
    left, needs = (image.shape[1] - width) // 2, (90, 270)[number // 10 % 2]
    return turned(image[:, left : left + width], -needs), needs


def write_shots(photos: Sequence[Photo], folder: Path, pixels: float) -> Shots:
    folder.mkdir()
    shots = {}
    for number, photo in enumerate(photos):
        image, needs = shoot(photo, number)
        scale = (pixels / image.shape[0] / image.shape[1]) ** 0.5
        size = round(image.shape[1] * scale), round(image.shape[0] * scale)
        path = folder / f"{number:05}.jpg"
        taken = START + timedelta(minutes=number)
        path.write_bytes(samples.camera_file(samples.enlarged(image, size, number), taken))
        shots[path] = photo, needs
    return shots


@contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def measure(paths: Iterable[Path], work: Path) -> list[profiling.Measurement]:
    with tempfile.TemporaryDirectory(dir=work) as scratch, on_one_core():
        return list(profiling.measure(paths, Config(), Path(scratch)))


def speed(camera_files: Sequence[Path], shots: Shots, work: Path) -> None:
    runs = [measure(camera_files, work) for _ in range(RUNS)]
    runs.sort(key=lambda run: profiling.summarise(run)["mean_decide_to_decode"])
    camera, enlarged = runs[RUNS // 2], measure(shots, work)
    sideways = {path for path, (_, needs) in shots.items() if needs}
    show_speed("camera files", camera, sideways)
    show_speed("enlarged", enlarged, sideways)
    show_speed("together", camera + enlarged, sideways)


def show_speed(name: str, measured: Sequence[profiling.Measurement], sideways: set[Path]) -> None:
    figures = profiling.summarise([m for m in measured if m.outcome.category])
    del figures["peak_memory_mb"]  # This process also made the photos.
    upright = [m for m in measured if m.outcome.path not in sideways]
    unwritten = [m for m in upright if m.outcome.status != "changed"]
    read = sorted(m.bytes_read >> 10 for m in unwritten)
    sizes = sorted(m.outcome.path.stat().st_size for m in measured)
    show(
        name,
        files=len(measured),
        median_mb=round(sizes[len(sizes) // 2] / 1e6, 1),
        from_preview=sum(m.outcome.route == "preview" for m in measured),
        upright_and_unwritten=len(read),
        of_which_over_256_kb=sum(kb > 256 for kb in read),
        most_kb_read_by_the_rest=max((kb for kb in read if kb <= 256), default=None),
        **figures,
    )


def preview_accuracy(shots: Shots, work: Path) -> None:
    for use_previews in (True, False):
        config = Config(state_dir=work / "unused", use_previews=use_previews)
        with Pipeline(config, dry_run=True) as pipeline:
            seen = [(outcome, *shots[outcome.path]) for outcome in pipeline.process_all(shots)]
        oriented = [o.best_turn == needs for o, photo, needs in seen if photo.has_up]
        categorised = [o.category in photo.categories for o, photo, _ in seen]
        show(
            "preview" if use_previews else "no preview",
            files=len(seen),
            orientation=round(100 * sum(oriented) / len(oriented), 2),
            category=round(100 * sum(categorised) / len(categorised), 2),
            upright_turned=sum(o.turn != 0 for o, _, needs in seen if not needs),
            sideways_fixed=sum(o.turn == needs for o, _, needs in seen if needs),
        )


def decode(path: Path) -> None:
    cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_8)


def seconds_to_decode(folder: Path, count: int) -> float:
    with ProcessPoolExecutor(count) as pool:
        start = time.perf_counter()
        list(pool.map(decode, sorted(folder.iterdir())[:200], chunksize=10))
        return time.perf_counter() - start


def seconds_to_run(folder: Path, work: Path, count: int) -> float:
    with tempfile.TemporaryDirectory(dir=work) as card:
        shutil.copytree(folder, card, dirs_exist_ok=True)
        os.sync()
        start = time.perf_counter()
        command = [*DCMD, "run", f"--state-dir={card}/state", f"--jobs={count}", card]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def jobs(folder: Path, work: Path) -> None:
    with on_one_core():
        one_core = seconds_to_run(folder, work, 1)
    two_jobs = seconds_to_run(folder, work, 2)
    one_job = seconds_to_run(folder, work, 1)  # Its writing thread gets a core of its own.
    show(
        "jobs",
        speed_up_over_one_core=round(one_core / two_jobs, 2),
        speed_up_over_one_job_on_all_cores=round(one_job / two_jobs, 2),
        decoder_speed_up=round(seconds_to_decode(folder, 1) / seconds_to_decode(folder, 2), 2),
    )


def fill_card(sources: Sequence[Path], card: Path, count: int) -> None:
    """Bytes after the picture make each copy another photo to dcmd."""
    for number in range(count):
        path = card / f"{100 + number // 1000}DCMD" / f"IMG_{number:05}.JPG"
        path.parent.mkdir(parents=True, exist_ok=True)
        data = sources[number % len(sources)].read_bytes()
        path.write_bytes(data + bytes(number // len(sources)))
    os.sync()
    for path in card.glob("*/*"):  # Or only the smaller card would be read from memory.
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def serve(card: Path, state: Path, count: int) -> tuple[float, float]:
    """Return the seconds that the daemon takes to finish the card, and its peak memory in MB."""
    config = card.with_suffix(".yaml")
    config.write_text(json.dumps({"folders": [str(card)], "cards": {"roots": []}}))
    time.sleep(Config().settle_seconds)  # Or the daemon's wait for the newest files would count.
    start = time.perf_counter()
    command = [*DCMD, "serve", f"--config={config}", f"--state-dir={state}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        while not ((status := read_status(state)) and sum(s.done for s in status.sources) >= count):
            if daemon.poll() is not None:
                raise click.ClickException(f"dcmd serve ended with status {daemon.returncode}")
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0]
        daemon.terminate()
    return seconds, int(peak) / 1024


def scale(sources: Sequence[Path], work: Path) -> None:
    for count in (1_000, 10_000):
        card, state = work / "card", work / f"state-{count}"
        fill_card(sources, card, count)
        with on_one_core():
            first, peak = serve(card, state, count)
            again, _ = serve(card, state, count)
        shutil.rmtree(card)
        show(
            f"serve {count}",
            ms_per_photo=round(1000 * first / count, 2),
            peak_mb=round(peak, 1),
            finished_card_to_first_run=round(again / first, 4),
        )


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--photos", "count", type=int, help="Test photos to enlarge. [default: all]")
@click.option("--scratch", type=click.Path(exists=True, path_type=Path), default="/var/tmp")
def main(shared: Path, parts: Sequence[str], count: int | None, scratch: Path) -> None:
    cv2.setNumThreads(1)
    photos = read_photos(shared / "photos/test.csv")
    random.Random(0).shuffle(photos)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        work = Path(name).resolve()
        shots = write_shots(photos[:count], work / "enlarged", 12e6)
        os.sync()
        if "speed" in parts:
            files = sorted((shared / "camera").glob("*.[jJ][pP]*[gG]"))
            large = [path for path in files if path.stat().st_size > 1.5e6]
            speed(large, shots, work)
        if "preview" in parts:
            preview_accuracy(shots, work)
        if "jobs" in parts:
            jobs(work / "enlarged", work)
        if "scale" in parts:
            scale(list(shots)[-1_000:], work)  # The same photos fill both cards.


if __name__ == "__main__":
    main()
