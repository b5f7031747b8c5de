"""`dcmd albums --export`."""

import json
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click
from tqdm import tqdm

from dcmd.albums.events import Event
from dcmd.albums.export import Copy, Exporter
from dcmd.albums.mood import choose_tracks, mood_of, write_playlist
from dcmd.base.text import counted
from dcmd.catalogue.database import Catalogue
from dcmd.cli import listing
from dcmd.cli.listing import Locator, note
from dcmd.config import Config
from dcmd.disk.safewrite import SafeWriter


def export_albums(
    config: Config,
    catalogue: Catalogue,
    albums: list[Event],
    destination: Path,
    music: Path | None,
    as_json: bool,
    root: Path | None,
    is_whole: bool,
) -> None:
    """With `is_whole`, all photos under `root` were asked for, so what is left out is news."""
    locate, counts = Locator(catalogue), Counter[str]()
    located = [(path, album.name) for album in albums for _, path in locate(album.photo_ids)]
    photos = {path: album for path, album in located if path}
    exporter = Exporter(destination, photos, SafeWriter(config.state_dir))
    renamed: list[Copy] = []
    for photo, album in tqdm(photos.items(), unit="photo", leave=False, disable=None):
        for copy in exporter.export(photo, album):
            counts[copy.status] += 1
            if copy.status == "copied" and copy.target and copy.target.name != copy.source.name:
                renamed.append(copy)
            if as_json:
                tqdm.write(json.dumps(asdict(copy), default=str))
            elif copy.reason:
                note(f"{copy.source}: not copied: {copy.reason}")
    click.echo(
        f"{counted(counts['copied'], 'file')} copied and verified,"
        f" {counts['present']} there already, {counts['failed']} failed.",
        err=as_json,
    )
    if renamed:
        note(
            f"Numbered: {counted(len(renamed), 'file')}, such as {renamed[0].target}."
            " Another photo or an earlier version has the name, and dcmd replaces no file."
        )
    listing.note_absent(sum(path is None for path, _ in located))
    if is_whole and (others := list(exporter.left_behind(root))):
        note(
            f"Not copied: {counted(len(others), 'other file')}, such as {others[0]}."
            " Only catalogued photos and their companions are exported."
        )
    if music:
        _add_playlists(catalogue, albums, destination, music)
    sys.exit(1 if counts["failed"] else 0)


def _add_playlists(
    catalogue: Catalogue, albums: list[Event], destination: Path, music: Path
) -> None:
    silent = set()
    for album in albums:
        if (destination / album.name).is_dir():
            mood = mood_of(catalogue, album.photo_ids)
            if tracks := choose_tracks(music, mood, album.photo_ids):
                with suppress(FileExistsError):
                    write_playlist(destination / album.name / "playlist.m3u", tracks)
            else:
                silent.add(mood)
    for mood in sorted(silent):
        note(f"No playlist for the {mood} events: there is no music in {music / mood}")
