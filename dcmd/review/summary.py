"""A collection's state in words: a line for its entry, and remarks for when it is open."""

import shlex
from typing import Literal

from dcmd.base.text import counted, counted_files, sized
from dcmd.daemon.status import Progress
from dcmd.review.collections import Collection

State = Literal["present", "absent", "working", "problem", "safe"]


def line_for(collection: Collection, progress: Progress | None) -> tuple[State, str]:
    amount = f"{collection.photos:,} photo{'s' * (collection.photos != 1)}"
    if progress is None:
        return ("present", amount) if collection.is_present else ("absent", f"{amount} · away")
    if progress.state == "working":
        return "working", _work(progress)
    if progress.problem:
        return "problem", progress.problem
    if progress.state == "waiting":
        return "working", f"{amount} · not finished"
    if progress.step and not progress.backed_up:
        return "problem", "not backed up"
    amount = "backed up" if progress.step else amount
    if progress.safe_to_remove:
        return "safe", f"{amount} · safe to remove"
    if progress.writable:
        return "present", f"{amount} · eject it first"
    return line_for(collection, None)


def remarks_on(collection: Collection, progress: Progress | None) -> list[str]:
    remarks = [] if collection.is_present else [_absence(collection)]
    if progress and (news := progress.verdict or progress.problem):
        remarks.append(news.rstrip("."))
    if progress and progress.state != "working" and (left := _unhandled(progress)):
        remarks.append(f"not handled: {left}")
    return remarks


def share_done(progress: Progress | None) -> float:
    if progress is None:
        return 0
    if progress.step:
        return progress.size_done / (progress.size or 1)
    return progress.done / (progress.total or 1)


def _work(progress: Progress) -> str:
    if not progress.step:
        return f"working, {progress.done:,} of {progress.total:,}"
    amounts = f", {sized(progress.size_done)} of {sized(progress.size)}" if progress.size else ""
    return progress.step + amounts


def _absence(collection: Collection) -> str:
    if collection.volume:
        return "this card is not inserted. Insert it to see its photos clearly and to change them"
    if collection.kind == "everything":
        return "all of these photos are away"
    return (
        "these photos are away. Put them back, or run dcmd on their new place. If they are gone"
        f" for good, run “dcmd forget --missing {shlex.quote(collection.where)}”"
    )


def _unhandled(progress: Progress) -> str:
    noun = "file" if progress.step else "photo"
    parts = [
        progress.unhandled and counted_files(progress.unhandled),
        progress.videos_left and f"the video of {counted(progress.videos_left, 'turned photo')}",
        progress.skipped and f"{counted(progress.skipped, noun)} skipped",
        progress.failed and f"{counted(progress.failed, noun)} failed",
    ]
    return ", ".join(str(part) for part in parts if part)
