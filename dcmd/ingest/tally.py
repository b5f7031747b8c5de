"""How far an import has got, and the one place that says whether everything is safe."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from dcmd.base.text import counted

Status = Literal["copied", "present", "assumed", "deleted", "skipped", "failed"]
"""docs/import.md explains each."""


@dataclass(frozen=True)
class Result:
    source: str
    target: str | None
    status: Status
    reason: str | None = None


@dataclass
class Tally:
    scope: str
    destination: str
    dry_run: bool = False
    step: Literal["waiting", "listing", "copying", "checking"] = "listing"
    """`waiting` is for another import, and `checking` is of files that seem to be copied."""
    files: int = 0
    size: int = 0
    size_done: int = 0
    counts: Counter[Status] = field(default_factory=Counter)
    first_failure: Result | None = None
    problem: str | None = None
    """Why the import stopped."""
    is_destination_gone: bool = False
    is_complete: bool = False
    """Whether every file has had its turn, the record is on the disk, and nothing has moved."""

    def add(self, result: Result) -> None:
        self.counts[result.status] += 1
        if result.status == "failed":
            self.first_failure = self.first_failure or result

    @property
    def files_done(self) -> int:
        return min(self.files, self.counts.total() - self.counts["skipped"])

    @property
    def is_safe(self) -> bool:
        return self.is_successful and not (self.dry_run and self.counts["copied"])

    @property
    def is_successful(self) -> bool:
        """Whether everything is safe or, after a dry run, would have been."""
        verified = self.counts["present"] + self.counts["copied"]
        return self.is_complete and not self.counts["failed"] and 0 < self.files == verified

    @property
    def shortfalls(self) -> list[str]:
        """What keeps it from being safe."""
        counts, uncopied = self.counts, self.counts["copied"] * self.dry_run
        reasons = {
            f"{counted(counts['failed'], 'file')} could not be copied": counts["failed"],
            f"{counted(counts['deleted'], 'file')} had been imported, and then deleted from the"
            " destination (`dcmd import --again` brings deleted copies back)": counts["deleted"],
            f"{counted(counts['assumed'], 'file')} seemed to be copied already, and a quick import"
            " does not check that": counts["assumed"],
            f"this was a dry run, with {counted(uncopied, 'file')} to copy": uncopied,
            "no file was found there": self.is_complete and not self.files and not counts["failed"],
            self.problem or "the import has not finished": not self.is_complete,
        }
        return [reason for reason, holds in reasons.items() if holds]

    @property
    def verdict(self) -> str:
        if self.is_safe:
            files = counted(self.files, "file")
            return f"Everything {self.scope} is now safe: {files}, verified in {self.destination}."
        return f"NOT everything {self.scope} is safe: {'; '.join(self.shortfalls)}."
