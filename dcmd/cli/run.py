"""`dcmd run`."""

import sys
from pathlib import Path
from typing import get_args

import click
import msgspec

from dcmd.cli.options import with_config
from dcmd.cli.report import Report, json_option, paths_argument
from dcmd.config import Config, EngineName
from dcmd.disk.safewrite import SafeWriter
from dcmd.process import parallel
from dcmd.process.finding import Finder


@click.command("run")
@paths_argument
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@json_option
@click.option("--engine", type=click.Choice(get_args(EngineName)), help="[default: from config]")
@click.option(
    "--jobs", type=click.IntRange(1), default=1, help="Photos to judge at once, on a core each."
)
@click.option("--again", is_flag=True, help="Judge known photos anew, as after `dcmd learn`.")
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Leave what matches, as in a .gitignore."
)
@with_config
def command(
    config: Config,
    paths: tuple[Path, ...],
    dry_run: bool,
    as_json: bool,
    engine: EngineName | None,
    jobs: int,
    again: bool,
    exclude: tuple[str, ...],
) -> None:
    """Turn and tag the JPEGs in PATHS, files or folders, in place."""
    config = msgspec.structs.replace(config, engine=engine or config.engine)
    config = msgspec.structs.replace(config, exclude=config.exclude + exclude)
    report = Report(as_json, dry_run)
    files = report.gather(paths, Finder(config), None if dry_run else SafeWriter(config.state_dir))
    report.follow(parallel.process(files, config, jobs, dry_run, again), len(files))
    sys.exit(1 if report.counts["failed"] else 0)
