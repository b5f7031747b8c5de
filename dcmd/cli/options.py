"""What all commands share: the config options, and errors shown without a traceback."""

import functools
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from dcmd.base.errors import DcmdError
from dcmd.config import DEFAULT_FILE, load_config


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    """Add --config and --state-dir, and call the command with a `Config` first."""

    @click.option(
        "--config",
        "config_file",
        type=click.Path(dir_okay=False, path_type=Path),
        help=f"Settings file. [default: {DEFAULT_FILE} where it exists]",
    )
    @click.option(
        "--state-dir",
        type=click.Path(file_okay=False, path_type=Path),
        help="Where the catalogue and the undo records are kept.",
    )
    @functools.wraps(command)
    def configured(config_file: Path | None, state_dir: Path | None, **options: Any) -> None:
        try:
            config = load_config(config_file)
            if state_dir:
                config = msgspec.structs.replace(config, state_dir=state_dir.absolute())
            command(config, **options)
        except BrokenPipeError:
            raise  # click ends quietly, as `dcmd find | head` expects.
        except (DcmdError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except sqlite3.Error as error:
            raise click.ClickException(f"the catalogue cannot be used: {error}") from error

    return configured
