"""`dcmd review`."""

import signal
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from dcmd.cli.options import with_config
from dcmd.config import Config, Review


@click.command()
@click.option(
    "--host",
    help=f"Address to listen on; 0.0.0.0 serves the whole network. [default: {Review().host}]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"Port to listen on; 0 takes a free one. [default: {Review().port}]",
)
@click.option(
    "--music",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of music for slideshows. [default: music_dir in the config]",
)
@with_config
def command(config: Config, host: str | None, port: int | None, music: Path | None) -> None:
    """Check doubtful and turned photos, and browse albums, in a browser.

    Prints the link to open. On any address but loopback the link holds a token, without which
    the page is refused.
    """
    from dcmd.review.server import serve

    # An edit under way then finishes before the server ends.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve(
            msgspec.structs.replace(config, music_dir=music or config.music_dir),
            host or config.review.host,
            config.review.port if port is None else port,
            announce=lambda link: click.echo(f"Open {link}"),
        )
