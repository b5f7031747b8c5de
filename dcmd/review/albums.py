"""The routes of the album views and the slideshow."""

import os
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Annotated

import msgspec
from flask import Blueprint, abort, request, send_file
from werkzeug import Response
from werkzeug.wsgi import wrap_file

from dcmd.albums import blur, mood
from dcmd.albums.colours import colour_groups
from dcmd.albums.copies import exact_copies
from dcmd.albums.events import Event, events
from dcmd.albums.similar import similar_groups
from dcmd.base.errors import DcmdError
from dcmd.base.text import printable
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.scope import Scope
from dcmd.daemon.status import is_daemon_idle
from dcmd.process.wording import Wording
from dcmd.review.collections import Section
from dcmd.review.web import Id, backend, find_collection, json_response, read_body

routes = Blueprint("albums", __name__)

_View = tuple[list[Section], list[int]]
"""The sections, and the photos whose blur scores they still lack."""


class Measuring(msgspec.Struct):
    id: Id


class Show(msgspec.Struct):
    ids: Annotated[list[Id], msgspec.Meta(min_length=1, max_length=5000)]


def _events(catalogue: Catalogue, scope: Scope, wording: Wording) -> _View:
    found = events(catalogue, scope, wording.listed_as)
    return [Section(event.name, event.photo_ids, _hours(event)) for event in found], []


def _hours(event: Event) -> str:
    if not (event.start and event.end):
        return ""
    start, end = (f"{moment:%A %H:%M}" for moment in (event.start, event.end))
    if event.start.date() == event.end.date():
        return start if start == end else f"{start} to {event.end:%H:%M}"
    return f"{start} to {end}"


def _similar(catalogue: Catalogue, scope: Scope, _: Wording) -> _View:
    groups = similar_groups(catalogue, scope)
    sections = [
        Section(f"Scene {number}", group.photo_ids, best=group.sharpest)
        for number, group in enumerate(groups, 1)
    ]
    sections += (Section("Exact copies", ids) for ids in exact_copies(catalogue, scope))
    unmeasured = set(blur.unmeasured(catalogue, scope))
    return sections, [i for group in groups for i in group.photo_ids if i in unmeasured]


def _colours(catalogue: Catalogue, scope: Scope, _: Wording) -> _View:
    groups = colour_groups(catalogue, scope)
    return [Section(group.name.capitalize(), group.photo_ids) for group in groups], []


def _blurred(catalogue: Catalogue, scope: Scope, _: Wording) -> _View:
    ids = blur.blurred(catalogue, scope)
    sections = [Section("Blurred", ids, "The worst first")] if ids else []
    return sections, blur.unmeasured(catalogue, scope)


_VIEWS: dict[str, Callable[[Catalogue, Scope, Wording], _View]] = {
    "events": _events,
    "similar": _similar,
    "colours": _colours,
    "blurred": _blurred,
}


@routes.get(f"/collections/<collection_id>/<any({', '.join(_VIEWS)}):view>")
def listing(collection_id: str, view: str) -> Response:
    scope, wording = find_collection(collection_id).scope, backend().wording
    sections, unmeasured = backend().long_query(
        lambda catalogue: _VIEWS[view](catalogue, scope, wording)
    )
    return json_response(sections=sections, unmeasured=unmeasured)


@routes.post("/blur")
def measure() -> Response:
    """One photo a request, so that the work ends when the person leaves the view."""
    ids, config = [read_body(Measuring).id], backend().config
    if is_idle := is_daemon_idle(config.state_dir):
        backend().long_query(lambda catalogue: list(blur.measure(catalogue, config, ids)))
    return json_response(postponed=not is_idle)


@routes.post("/slideshow")
def slideshow() -> Response:
    ids, music_dir = read_body(Show).ids, backend().config.music_dir
    with backend().catalogue() as catalogue:
        feeling = mood.mood_of(catalogue, ids)
    try:
        tracks = mood.choose_tracks(music_dir, feeling, ids) if music_dir else []
        silence = f"no music in {music_dir / feeling}" if music_dir else "music_dir is not set"
    except DcmdError as error:
        tracks, silence = [], str(error)
    backend().tracks.extend(tracks)
    return json_response(
        mood=feeling,
        seconds=mood.SECONDS_PER_PHOTO,
        tracks=[{"name": printable(path.stem), "url": f"/music/{_key(path)}"} for path in tracks],
        silence=None if tracks else printable(silence),
    )


@routes.get("/music/<key>")
def music(key: str) -> Response:
    chosen = (path for path in backend().tracks.copy() if _key(path) == key)
    track = next(chosen, None) or abort(404, "No slideshow has this track.")
    # Links are a natural way to sort music by mood, but must not give away other kinds of file.
    path = Path(os.path.realpath(track))
    if path.suffix.lower() != track.suffix.lower() or not os.access(path, os.R_OK):
        abort(404, "The track cannot be read.")
    response = send_file(path, download_name=f"track{path.suffix}", etag=False)
    if response.status_code == 206:
        # Werkzeug would feed the range from this thread, for as long as the listener takes.
        # Given the bare file, the server sends Content-Length bytes of it without a thread.
        response.close()
        file = path.open("rb")
        file.seek(response.content_range.start or 0)
        response.response = wrap_file(request.environ, file)
    return response


def _key(track: Path) -> str:
    return blake2b(os.fsencode(track), digest_size=12).hexdigest()
