"""`dcmd import`."""

import gc
import json
import signal
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn, get_args

import click
from msgspec.structs import replace
from tqdm import tqdm

from dcmd.base.errors import DcmdError
from dcmd.base.text import counted, printable, sized
from dcmd.cli.options import with_config
from dcmd.cli.report import Report, dry_run_option
from dcmd.config import Config, checked_template
from dcmd.daemon.lease import writable
from dcmd.disk.ram import is_in_ram
from dcmd.ingest.backlog import Backlog
from dcmd.ingest.camera import Camera
from dcmd.ingest.card import MountedCard
from dcmd.ingest.destination import Destination
from dcmd.ingest.importer import Importer
from dcmd.ingest.medium import Medium
from dcmd.ingest.tally import Result, Status, Tally

_STEPS = {"waiting": "Waiting for another import", "copying": "Copying", "checking": "Checking"}
_COUNTS: dict[Status, str] = {
    "copied": "copied and verified",
    "present": "there already",
    "assumed": "not checked",
    "deleted": "deleted since",
    "failed": "failed",
}


@click.command("import")
@click.argument("source", type=click.Path(readable=False))
@click.argument("dest", type=click.Path(path_type=Path))
@dry_run_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, and nothing else.")
@click.option("--template", help="The folders for the copies. [default: {year}/{date}]")
@click.option("--again", is_flag=True, help="Bring back copies that have been deleted.")
@click.option("--quick", is_flag=True, help="Know imported files by name, size and time alone.")
@click.option("--no-fix", is_flag=True, help="Leave the copies exactly as the originals are.")
@click.option("--port", help="Which of several cameras, such as usb:001,005.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Photos to judge at once.")
@with_config
def command(
    config: Config,
    source: str,
    dest: Path,
    dry_run: bool,
    as_json: bool,
    template: str | None,
    again: bool,
    quick: bool,
    no_fix: bool,
    port: str | None,
    jobs: int,
) -> None:
    """Copy SOURCE to DEST, verify the copies, and then turn and tag them.

    SOURCE is a card or folder, or the word "camera" for a camera or phone on a USB cable. It is
    only read. The exit status is 0 only if everything on it is safe in DEST.
    """
    settings = config.importing
    template = settings.template if template is None else checked_template(template)
    settings = replace(settings, template=template, quick=quick or settings.quick)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tally = Tally("on the camera" if source == "camera" else f"in {source}", str(dest), dry_run)
    output = _Output(as_json, dry_run)
    try:
        with ExitStack() as stack:
            destination = Destination(dest, config, dry_run)
            stack.enter_context(writable(config.state_dir, () if dry_run else [dest]))
            with ExitStack() as reading:
                medium: Medium
                if source == "camera":
                    medium = reading.enter_context(closing(Camera(port)))
                else:
                    medium = MountedCard(Path(source))
                reading.enter_context(closing(output))
                importer = Importer(medium, destination, settings, again, output.show_progress)
                tally = importer.tally
                for result in reading.enter_context(closing(importer.run())):
                    output.show(result)
            del importer
            gc.collect()  # Its lists of names make room for the models.
            output.summarise(tally)
            if not dry_run and (tally.is_complete or tally.counts["copied"]):
                _fix(destination.root, config, no_fix, jobs, as_json)
    except KeyboardInterrupt:
        tally.problem = tally.problem or "the import was stopped, and the next one goes on"
    except BrokenPipeError:
        raise
    except (DcmdError, OSError) as error:
        if tally.is_complete:
            output.say(f"The copies are not fixed yet, which the next import makes up for: {error}")
        tally.problem = tally.problem or str(error)
    output.conclude(tally)
    sys.exit(0 if tally.is_successful else 1)


def _fix(root: Path, config: Config, no_fix: bool, jobs: int, as_json: bool) -> None:
    with closing(Backlog(root, config)) as backlog:
        if photos := [] if no_fix else sorted(map(str, backlog.photos())):
            from dcmd.process import parallel  # Only now, so that the copying starts sooner.

            with closing(parallel.process(photos, config, jobs, False, False)) as outcomes:
                Report(as_json).follow(map(backlog.note, outcomes), len(photos))
        backlog.finish()


class _Output:
    def __init__(self, as_json: bool, dry_run: bool) -> None:
        self._as_json, self._dry_run = as_json, dry_run
        self._bar: tqdm[NoReturn] | None = None
        self._first_skipped: Result | None = None

    def show_progress(self, tally: Tally) -> None:
        if step := _STEPS.get(tally.step):
            if self._bar is None:
                self._bar = tqdm(unit="B", unit_scale=True, leave=False, disable=None, miniters=0)
            self._bar.total = tally.size
            self._bar.set_description(step, refresh=False)
            self._bar.update(tally.size_done - self._bar.n)

    def show(self, result: Result) -> None:
        if result.status == "skipped":
            self._first_skipped = self._first_skipped or result
        if self._as_json:
            tqdm.write(json.dumps(asdict(result)))
            sys.stdout.flush()
        elif result.status in ("failed", "deleted"):
            self.say(f"{result.source}: not copied: {result.reason}")
        elif result.status == "copied" and self._dry_run:
            self.say(f"{result.source} -> {result.target}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def summarise(self, tally: Tally) -> None:
        words = _COUNTS | {"copied": "to copy"} if tally.dry_run else _COUNTS
        if parts := [f"{n} {words[s]}" for s, n in tally.counts.items() if s in words]:
            self.say(f"{counted(tally.files, 'file')}, {sized(tally.size)}: {', '.join(parts)}.")
        if first := self._first_skipped:
            others = tally.counts["skipped"] - 1
            more = f", and {others} more that --json names" if others else ""
            self.say(f"Left out: {first.source}, since {first.reason}{more}.")
        if tally.is_safe and tally.counts["copied"]:
            self.say("dcmd has finished with the source, so you can eject it.")

    def conclude(self, tally: Tally) -> None:
        with suppress(OSError):
            if is_in_ram(Path(tally.destination)):
                tally.destination += ", but only until the next reboot, since that is kept in RAM"
        if self._as_json:
            counts = {status: tally.counts[status] for status in get_args(Status)}
            totals = {"files": tally.files, "bytes": tally.size, **counts}
            click.echo(json.dumps({"safe": tally.is_safe, "verdict": tally.verdict, **totals}))
        if not self._as_json or sys.stderr.isatty():
            self.say(tally.verdict)

    def say(self, text: str) -> None:
        tqdm.write(printable(text), sys.stderr if self._as_json else sys.stdout)
        sys.stdout.flush()
