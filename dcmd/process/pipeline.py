"""One photo from path to outcome: the only road for the daemon, `dcmd run` and the profiler."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from dcmd.base.errors import RefusedError
from dcmd.base.splice import FileChangedError
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.config import Config
from dcmd.disk.places import Place
from dcmd.disk.volumes import Volume, volume_of
from dcmd.process.editor import Editor
from dcmd.process.judge import Judge
from dcmd.process.outcome import Outcome
from dcmd.process.photofile import PhotoFile
from dcmd.process.planner import Plan, Planner

_HEADER_BYTES = 80 << 10


class _Job:
    """A file on its way through the stages. It is finished once it has no `source`."""

    def __init__(self, path: Path) -> None:
        self.outcome = Outcome(path)
        self.source: PhotoFile | None = None
        self.record: Photo | None = None
        self.writing: Future[None] | None = None
        self.overtaken = False

    def close(self) -> None:
        if self.source:
            self.source.file.close()
            self.source = None


class Pipeline:
    """While one photo is judged, the kernel reads the next and a thread writes the last."""

    def __init__(
        self, config: Config, dry_run: bool = False, again: bool = False, judge: Judge | None = None
    ) -> None:
        """With `again`, known photos are judged anew. `judge` is one that is already loaded."""
        self._dry_run = dry_run
        with ExitStack() as stack:
            self._reading = stack.enter_context(Catalogue(config.state_dir, create=not dry_run))
            self._saving = stack.enter_context(Catalogue(config.state_dir, create=not dry_run))
            self._planner = Planner(config, self._reading, judge or Judge(config), again)
            self._editor = Editor(config, self._saving, dry_run)
            self._writer_thread = stack.enter_context(ThreadPoolExecutor(1, "writer"))
            self._resources = stack.pop_all()
        self._enter = lru_cache(maxsize=16)(self._enter_folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def process(self, path: Path) -> Outcome:
        [outcome] = self.process_all([path])
        return outcome

    def process_all(self, paths: Iterable[Path], lead: int = 3) -> Generator[Outcome, None, None]:
        """Yield an outcome for each path, in order. Nothing is left open when this ends.

        Judging runs up to `lead` photos ahead of writing. Ending early drops the writes that wait.
        """
        self._enter.cache_clear()
        jobs: deque[_Job] = deque()
        try:
            for path in paths:
                jobs.append(self._open(path))
                if len(jobs) > 1:
                    self._judge(jobs[-2])
                while len(jobs) > lead or (len(jobs) > 1 and not jobs[0].source):
                    yield self._finish(jobs.popleft())
            if jobs:
                self._judge(jobs[-1])
            while jobs:
                yield self._finish(jobs.popleft())
        finally:
            for job in reversed(jobs):
                if job.writing and not job.writing.cancel():
                    job.writing.result()
                job.close()

    def _enter_folder(self, folder: Path) -> tuple[Path, Volume]:
        folder = folder.resolve()
        if not self._dry_run:
            self._editor.writer.recover(folder)
        return folder, volume_of(folder)

    def _open(self, path: Path) -> _Job:
        job = _Job(path)
        with job.outcome.catching(), job.outcome.timing("lookup"):
            folder, volume = self._enter(path.parent)
            place = Place(folder / path.name, volume)
            job.record = record = self._reading.photo_at(*place.key)
            stamp = place.stamp(place.path.lstat())
            if record and record.stamp == stamp and self._planner.is_done(record):
                job.outcome.route = "known"
                job.outcome.report(record)
            else:
                job.source = PhotoFile(place)
                job.source.read_ahead(_HEADER_BYTES)
        return job

    def _judge(self, job: _Job) -> None:
        if job.source:
            with job.outcome.catching():
                plan = self._planner.plan(job.source, job.record, job.outcome)
                job.writing = self._writer_thread.submit(self._write, job, job.source, plan)
            if not job.writing:
                job.close()

    def _write(self, job: _Job, source: PhotoFile, plan: Plan) -> None:
        lock = nullcontext() if self._dry_run else self._editor.writer.exclusive()
        with job.outcome.catching(), lock:
            try:
                if self._saving.photo_at(*source.place.key) != job.record:
                    raise FileChangedError
                self._carry_out(source, plan, job.outcome)
            except FileChangedError:
                job.overtaken = True
                raise
        job.close()

    def _carry_out(self, source: PhotoFile, plan: Plan, outcome: Outcome) -> None:
        photo = plan.photo
        if not photo.skipped:
            try:
                with outcome.timing("write"):
                    edited = self._editor.edit(source, plan.content, photo, plan.turn, plan.keyword)
            except RefusedError as refusal:
                # What stands in the way may go, so the next run tries again.
                photo = replace(photo, skipped=True, reason=str(refusal), settings="")
            else:
                reason = "; ".join(filter(None, [photo.reason, *edited.notes])) or None
                photo = replace(edited.photo, reason=reason)
                if edited.changed:
                    outcome.status, outcome.turn = "changed", plan.turn
                    outcome.keyword = photo.keyword if photo.keyword != plan.photo.keyword else None
        outcome.report(replace(photo, best_turn=plan.photo.best_turn))
        if not self._dry_run:
            with outcome.timing("record"):
                if plan.choice:
                    self._saving.save(plan.choice)
                if plan.camera_has_sensor:
                    self._saving.remember_sensor(photo.camera)
                self._saving.save(replace(photo, stamp=source.place.stamp(source.stat)))

    def _finish(self, job: _Job, may_retry: bool = True) -> Outcome:
        if job.writing:
            job.writing.result()
        if job.overtaken and may_retry:
            # Someone else got to the file between the look and the write, so look again.
            job = self._open(job.outcome.path)
            self._judge(job)
            return self._finish(job, may_retry=False)
        return job.outcome
