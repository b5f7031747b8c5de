"""`dcmd train`: make model files from labelled photos."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from dcmd.base.errors import DcmdError
from dcmd.cli.options import with_config
from dcmd.config import Config

ENGINES = click.Choice(["auto", "boost", "bayes"])
PHOTOS = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    seed = click.option(
        "--seed", type=click.IntRange(0), default=0, help="The same seed gives the same models."
    )
    rounds = click.option(
        "--rounds", type=click.IntRange(1), default=500, help="Boosting rounds on all photos."
    )
    candidates = click.option(
        "--candidates",
        type=click.IntRange(1),
        default=30_000,
        help="Random comparisons that each round tries.",
    )
    return seed(rounds(candidates(command)))


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise DcmdError(f"{error.name} is not installed: it comes with dcmd[{name}]") from error


@click.command(context_settings={"show_default": True})
@click.argument("photos", type=PHOTOS)
@click.option("--out", type=FOLDER, required=True, help="Where the model files go.")
@click.option(
    "--engine",
    "engines",
    type=ENGINES,
    multiple=True,
    default=["boost", "bayes"],
    help="Repeatable. auto trains the network, and boost too unless OUT has it.",
)
@click.option(
    "--hold-out",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="Calibrate on folders of this name. Repeatable. [default: every tenth photo]",
)
@training_options
@click.option("--steps", type=click.IntRange(1), help="Training steps for the network.")
@click.option("--work", type=FOLDER, help="For the network's checkpoints. [default: OUT/work]")
@with_config
def command(
    _: Config,
    photos: Path,
    out: Path,
    engines: tuple[str, ...],
    sources: tuple[str, ...],
    seed: int,
    rounds: int,
    candidates: int,
    steps: int | None,
    work: Path | None,
) -> None:
    """Train models on upright PHOTOS: a CSV file, or a folder with a folder per category."""
    from dcmd.training.photos import hold_out, read_photos
    from dcmd.vision.classic import boost

    with needing_extra("train"):
        from dcmd.training.classic.papers import Effort, train_papers
    papers = set(engines) - {"auto"}
    if "auto" in engines:
        with needing_extra("network"):
            from dcmd.training.network import train_network
        if not (out / boost.FILE).exists():
            papers.add("boost")
    fit, validation = hold_out(read_photos(photos), sources)
    click.echo(f"Fitting on {len(fit):,} photos and calibrating on {len(validation):,}")
    if papers:
        train_papers(fit, validation, out, papers, Effort(rounds, candidates), seed)
    if "auto" in engines:
        train_network(fit, validation, out, work or out / "work", seed, steps)
    click.echo(f"The models are in {out}")
