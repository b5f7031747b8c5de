"""What `run`, `turn` and `undo` share: the files that arguments mean, and the report on them."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
from tqdm import tqdm

from dcmd.base.text import printable
from dcmd.disk.safewrite import SafeWriter
from dcmd.formats.registry import is_photo_name
from dcmd.process.finding import Finder, Left
from dcmd.process.outcome import Outcome

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON line for each file, and nothing else."
)
paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))


class Report:
    def __init__(self, as_json: bool, dry_run: bool = False) -> None:
        self._as_json = as_json
        self._dry_run = dry_run
        self.counts: Counter[str] = Counter()
        self.left = Left(lambda path, reason: self._add(Outcome(path, "skipped", reason)))

    def gather(
        self, arguments: Sequence[Path], finder: Finder, writer: SafeWriter | None
    ) -> list[str]:
        """Return the JPEGs that the arguments name, after `writer` has tidied up earlier cuts."""
        return list(dict.fromkeys(map(str, self._expand(arguments, finder, writer))))

    def follow(self, outcomes: Iterable[Outcome], total: int) -> None:
        for outcome in tqdm(outcomes, total=total, unit="photo", leave=False, disable=None):
            self._add(outcome)
        if not self._as_json or sys.stderr.isatty():
            click.echo(self._summary(), err=self._as_json)

    def _expand(
        self, arguments: Sequence[Path], finder: Finder, writer: SafeWriter | None
    ) -> Iterator[Path]:
        recovered = set()
        for path in arguments:
            is_folder = path.is_dir()
            if reason := finder.reason_to_leave(path):
                self.left.on_left(path, reason)
                continue
            if writer and (top := path if is_folder else path.parent) not in recovered:
                recovered.add(top)
                for folder, _ in finder.walk(top) if is_folder else [(top, [])]:
                    for message in writer.recover(folder):
                        click.echo(printable(message), err=True)
            if is_folder:
                yield from finder.find(path, self._unreadable_folder, self.left)
            elif is_photo_name(path.name) or not path.exists():
                yield path
            else:
                self._add(Outcome(path, "skipped", "it is hidden, or not named .jpg or .jpeg"))

    def _unreadable_folder(self, error: OSError) -> None:
        self._add(Outcome(Path(error.filename), "failed", f"cannot list it: {error.strerror}"))

    def _add(self, outcome: Outcome) -> None:
        facts = {"turned": outcome.turn, "tagged": outcome.keyword, "to review": outcome.review}
        self.counts.update(["files", outcome.status, *filter(facts.get, facts)])
        if self._as_json:
            tqdm.write(_json_line(outcome))
            sys.stdout.flush()
        elif outcome.status != "unchanged" or outcome.review:
            tqdm.write(printable(f"{outcome.path}: {_in_words(outcome)}"))

    def _summary(self) -> str:
        names = ("changed", "turned", "tagged", "unchanged", "skipped", "failed", "to review")
        parts = [f"{self.counts[name]} {name}" for name in names if self.counts[name]]
        if not parts:
            return "No JPEG files found."
        files = f"{self.counts['files']} file{'s' * (self.counts['files'] != 1)}"
        hint = " (dcmd review)" if self.counts["to review"] and not self._dry_run else ""
        note = " Dry run: nothing was written." if self._dry_run else ""
        return f"{files}: {', '.join(parts)}{hint}.{note}"


def _in_words(outcome: Outcome) -> str:
    if outcome.status in ("skipped", "failed"):
        return f"{outcome.status}: {outcome.reason}"
    deeds = [
        f"turned {outcome.turn}°" if outcome.turn else None,
        f"tagged {outcome.keyword}" if outcome.keyword else None,
        outcome.reason,
    ]
    return ", ".join(filter(None, deeds)) or outcome.status


def _json_line(outcome: Outcome) -> str:
    return json.dumps(
        {
            "path": str(outcome.path),
            "status": outcome.status,
            "reason": outcome.reason,
            "category": outcome.category,
            "best_turn": outcome.best_turn,
            "turn": outcome.turn,
            "confidence": outcome.confidence and round(outcome.confidence, 4),
            "keyword": outcome.keyword,
            "review": outcome.review,
            "ms": round(outcome.ms, 1),
        }
    )
