"""`dcmd find`."""

import json
import re
from datetime import date
from pathlib import Path

import click

from dcmd.albums.blur import BLURRED_FROM, blur_of
from dcmd.albums.colours import COLOURS, main_colours
from dcmd.albums.scope import EVERYTHING
from dcmd.albums.search import Query, by_blur, find, look_at
from dcmd.base.text import printable
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.cli import listing
from dcmd.cli.options import with_config
from dcmd.config import Config
from dcmd.vision.evidence import CATEGORIES

_ROW = "{:16}  {:9}  {:20.20}  {:20}  {:>4}  {}"


def _period(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """Return a year, month or day as the start of an ISO date."""
    if text is None:
        return None
    try:
        parts = [int(part) for part in re.split(r"[-:/.]", text)]
        year, month, day = (*parts, *[1] * (3 - len(parts)))
        if year >= 1000:
            return date(year, month, day).isoformat()[: 1 + 3 * len(parts)]
    except (ValueError, OverflowError):
        pass
    raise click.BadParameter(f"{text!r} is not a date such as 2024, 2024-07 or 2024-07-14")


@click.command("find")
@listing.path_argument
@click.option(
    "--category",
    "categories",
    metavar="NAME",
    multiple=True,
    help=f"{', '.join(CATEGORIES)}, or one that you have taught. Repeat it for any of several.",
)
@click.option("--date", "during", metavar="DATE", callback=_period, help="2024, 2024-07 or a day.")
@click.option("--since", metavar="DATE", callback=_period, help="In or after a year, month or day.")
@click.option("--until", metavar="DATE", callback=_period, help="In or before one.")
@click.option("--camera", default="", help="Part of its name or serial number.")
@click.option(
    "--colour",
    "--color",
    "colours",
    type=click.Choice([*COLOURS, "gray"], case_sensitive=False),
    multiple=True,
    help="A main colour. Repeat it for all of several.",
)
@click.option(
    "--blurred/--not-blurred", default=None, help="Reads the photos that are not measured yet."
)
@click.option(
    "--like",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Photos like this JPEG, the closest first.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each photo.")
@listing.null_option
@with_config
def command(
    config: Config,
    path: Path | None,
    categories: tuple[str, ...],
    during: str | None,
    since: str | None,
    until: str | None,
    camera: str,
    colours: tuple[str, ...],
    blurred: bool | None,
    like: Path | None,
    as_json: bool,
    null: bool,
) -> None:
    """List the catalogued photos that meet every condition, in PATH or anywhere."""
    if as_json and null:
        raise click.UsageError("choose --json or --null")
    if during and (since or until):
        raise click.UsageError("choose --date, or --since and --until")
    with Catalogue(config.state_dir, create=False) as catalogue:
        scope = listing.scope_of(catalogue, config, path)
        query = Query(
            categories=_spelled_as_stored(categories, catalogue),
            since=since or during,
            until=until or during,
            camera=camera,
            colours=tuple(colour.replace("gray", "grey") for colour in colours),
            like=look_at(catalogue, config, like) if like else None,
        )
        photo_ids = find(catalogue, query, scope)
        if blurred is not None:
            listing.measure_blur(catalogue, config, EVERYTHING.among(photo_ids))
            photo_ids = by_blur(catalogue, photo_ids, blurred)
        found = listing.Locator(catalogue)(photo_ids)
        if null:
            listing.print_paths(place for _, place in found)
        elif not (photo_ids or as_json):
            listing.note("No photo matches.")
        else:
            if not as_json:
                print(_ROW.format("Taken", "Category", "Camera", "Colours", "Blur", "Path"))
            for photo, place in found:
                score = blur_of(catalogue, photo.id or 0)
                print((_json_line if as_json else _row)(photo, place, score))


def _spelled_as_stored(names: tuple[str, ...], catalogue: Catalogue) -> tuple[str, ...]:
    if not names:
        return ()
    stored = catalogue.sql.execute("SELECT DISTINCT category FROM photos WHERE category NOT NULL")
    known = dict.fromkeys([*CATEGORIES, *(name for (name,) in stored)])
    wanted = {name.casefold() for name in names}
    if unknown := wanted - {name.casefold() for name in known}:
        raise click.BadParameter(
            f"{min(unknown)!r} is not one of {', '.join(known)}", param_hint="--category"
        )
    return tuple(name for name in known if name.casefold() in wanted)


def _row(photo: Photo, path: Path | None, score: float | None) -> str:
    return _ROW.format(
        photo.taken[:16].replace("T", " ") if photo.taken else "-",
        photo.category or "-",
        printable(photo.camera) or "-",
        " ".join(main_colours(photo.sketch)) or "-",
        "-" if score is None else f"{score:.1f}",
        listing.shown(photo, path),
    )


def _json_line(photo: Photo, path: Path | None, score: float | None) -> str:
    return json.dumps(
        {
            "path": str(path) if path else None,
            "absent": None if path else listing.on_card(photo),
            "taken": photo.taken,
            "category": photo.category,
            "camera": photo.camera or None,
            "colours": main_colours(photo.sketch),
            "blur": score and round(score, 2),
            "blurred": score and score >= BLURRED_FROM,
        }
    )
