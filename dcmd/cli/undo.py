"""`dcmd undo`."""

import sys
from pathlib import Path

import click

from dcmd.cli.options import with_config
from dcmd.cli.report import Report, json_option, paths_argument
from dcmd.config import Config
from dcmd.disk.safewrite import SafeWriter
from dcmd.process.corrections import Corrections
from dcmd.process.finding import Finder


@click.command("undo")
@paths_argument
@json_option
@with_config
def command(config: Config, paths: tuple[Path, ...], as_json: bool) -> None:
    """Restore the original bytes of the photos in PATHS, for good.

    Later runs leave these photos alone. A file that another program has changed since is refused.
    """
    report = Report(as_json)
    with Corrections(config) as corrections:
        files = report.gather(paths, Finder(config, for_undo=True), SafeWriter(config.state_dir))
        report.follow((corrections.undo(Path(file)) for file in files), len(files))
    sys.exit(1 if report.counts["failed"] or report.counts["skipped"] else 0)
