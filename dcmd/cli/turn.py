"""`dcmd turn`."""

import sys
from pathlib import Path

import click

from dcmd.cli.options import with_config
from dcmd.cli.report import Report, json_option
from dcmd.config import Config
from dcmd.disk.safewrite import SafeWriter
from dcmd.process.corrections import Corrections
from dcmd.process.finding import Finder


# Unknown options pass, so that -90 is read as degrees.
@click.command("turn", context_settings={"ignore_unknown_options": True})
@click.argument("degrees", type=click.Choice(["0", "90", "180", "270", "-90"]), metavar="DEGREES")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
@json_option
@with_config
def command(config: Config, degrees: str, files: tuple[Path, ...], as_json: bool) -> None:
    """Turn FILES clockwise by DEGREES, for good.

    DEGREES is 90, 180, 270 or -90, or 0 to confirm that a photo is right. dcmd never turns these
    photos again by itself, and `dcmd learn` learns from them.
    """
    if options := [str(file) for file in files if str(file).startswith("-") and not file.exists()]:
        raise click.NoSuchOption(options[0])
    report = Report(as_json)
    with Corrections(config) as corrections:
        found = report.gather(files, Finder(config), SafeWriter(config.state_dir))
        outcomes = (corrections.correct(Path(file), int(degrees) % 360) for file in found)
        report.follow(outcomes, len(found))
    sys.exit(1 if report.counts["failed"] or report.counts["skipped"] else 0)
