"""The page's routes."""

import os
import sqlite3
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from flask import Blueprint, Flask, abort, render_template, request, send_file
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from dcmd.base.errors import DcmdError, RefusedError
from dcmd.base.text import printable
from dcmd.catalogue.records import Photo
from dcmd.daemon.status import Progress, read_status
from dcmd.disk.places import locate
from dcmd.disk.volumes import Volume, mounted_volumes
from dcmd.review import albums, pictures, shelves
from dcmd.review.access import Access, add_headers
from dcmd.review.desk import Desk
from dcmd.review.shelves import Shelf
from dcmd.review.web import MOST_ID, Id, desk, find_shelf, json_response, read_body

_Ids = Annotated[list[Id], msgspec.Meta(max_length=200)]
_PHOTO = f"/photos/<int(max={MOST_ID}):photo_id>/<version>"
_KEEP = "private, max-age=604800, immutable"  # A changed file has a new version in its address.

routes = Blueprint("review", __name__)


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    turn: Literal[0, 90, 180, 270] | None = None
    category: str | None = None
    undo: bool = False

    def __post_init__(self) -> None:
        if self.undo == (self.turn is not None or self.category is not None):
            raise ValueError("give a turn or a category, or else undo")


def create_app(shared: Desk, access: Access) -> Flask:
    app = Flask(__name__)
    app.extensions["desk"] = shared
    app.before_request(access.check)
    app.after_request(add_headers)
    app.register_blueprint(routes)
    app.register_blueprint(albums.routes)
    return app


@routes.get("/")
def page() -> str:
    return render_template("page.html")


@routes.get("/overview")
def overview() -> Response:
    revision, known = desk().shelves()
    try:
        status = read_status(desk().config.state_dir)
    except DcmdError:
        status = None  # It does not answer, which need not stop the review.
    # Watched folders share a shelf, and a busy one speaks for it.
    sources = sorted(status.sources if status else [], key=lambda source: source.state == "working")
    progress = {shelves.shelf_of(source).id: source for source in sources}
    listed = {shelf.id for shelf in known}
    new = [shelves.shelf_of(source) for key, source in progress.items() if key not in listed]
    volumes = mounted_volumes()
    return json_response(
        revision=revision,
        daemon=status is not None,
        categories=desk().categories(),
        shelves=[_describe_shelf(shelf, progress.get(shelf.id), volumes) for shelf in known + new],
    )


@routes.get("/shelves/<shelf_id>/<any(review, all):view>")
def listing(shelf_id: str, view: str) -> Response:
    shelf = find_shelf(shelf_id)
    with desk().catalogue() as catalogue:
        if view == "review":
            return json_response(sections=shelves.to_review(catalogue, shelf))
        return json_response(sections=shelves.by_category(catalogue, shelf, desk().categories()))


@routes.get("/photos")
def photos() -> Response:
    ids = msgspec.convert(request.args.get("ids", "").split(","), _Ids, strict=False)
    volumes = mounted_volumes()
    return json_response(photos=[_describe(photo, volumes) for photo in desk().photos(ids)])


@routes.post(_PHOTO)
def change(photo_id: int, version: str) -> Response:
    wanted = read_body(Change)
    if wanted.category not in (None, *desk().categories()):
        abort(400, "There is no such category.")
    photo = _photo(photo_id, version)
    outcome = desk().change(photo, wanted.turn or 0, wanted.category, wanted.undo)
    if outcome.status in ("skipped", "failed"):
        raise RefusedError(outcome.reason)
    [photo] = desk().photos([photo_id])
    note = None if photo.review else outcome.reason  # A standing doubt is no news.
    return json_response(photo=_describe(photo, mounted_volumes()), note=note)


@routes.get(f"{_PHOTO}/preview")
def preview(photo_id: int, version: str) -> Response:
    photo = _photo(photo_id, version)
    jpeg = desk().in_turn(lambda: pictures.preview(photo)) or abort(404, "It has no preview.")
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})


@routes.get(f"{_PHOTO}/thumbnail")
def thumbnail(photo_id: int, version: str) -> Response:
    photo, memory_mb = _photo(photo_id, version), desk().config.decode_memory_mb
    jpeg = desk().in_turn(lambda: pictures.thumbnail(photo, memory_mb))
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})


@routes.get(f"{_PHOTO}/original")
def original(photo_id: int, version: str) -> Response:
    """The browser does the decoding, so a full-size view costs the board no memory."""
    with pictures.opened(_photo(photo_id, version)) as content:
        copy = os.fdopen(
            os.dup(content.file.fileno()), "rb"
        )  # The server closes it once it is sent.
    copy.seek(0)
    return send_file(copy, content.browser_type)


@routes.get(f"{_PHOTO}/keywords")
def keywords(photo_id: int, version: str) -> Response:
    with pictures.opened(_photo(photo_id, version)) as content:
        return json_response(keywords=[printable(keyword) for keyword in content.facts.keywords])


@routes.app_errorhandler(HTTPException)
@routes.app_errorhandler(DcmdError)
@routes.app_errorhandler(msgspec.DecodeError)
@routes.app_errorhandler(sqlite3.Error)
def explain(error: Exception) -> Response:
    match error:
        case HTTPException():
            status, text = error.code, error.description
        case DcmdError():
            status, text = 409, str(error)
        case sqlite3.Error():
            status, text = 503, f"the catalogue cannot be used: {error}"
        case _:
            status, text = 400, str(error)
    return Response(printable(text), status, mimetype="text/plain")


def _photo(photo_id: int, version: str) -> Photo:
    """The version makes sure that a change applies to what the person saw."""
    [photo] = desk().photos([photo_id]) or abort(404, "The catalogue has no such photo.")
    if photo.fingerprint.hex() != version:
        raise RefusedError("the photo has changed since this page showed it")
    return photo


def _describe_shelf(
    shelf: Shelf, progress: Progress | None, volumes: Sequence[Volume]
) -> dict[str, Any]:
    return {
        "id": shelf.id,
        "name": shelf.name,
        "where": printable(shelf.volume.partition("/")[0] or shelf.folder),
        "card": bool(shelf.volume or shelf.root),
        "present": shelf.is_present(volumes),
        "photos": shelf.photos,
        "waiting": shelf.waiting,
        "progress": progress,
        "safe": bool(progress and progress.safe_to_remove),
    }


def _describe(photo: Photo, volumes: Sequence[Volume]) -> dict[str, Any]:
    path = locate(photo, volumes)
    folder, _, name = os.fsdecode(photo.path).rpartition("/")
    absence = "Card not inserted" if path is None else "File not found"
    return {
        "id": photo.id,
        "version": photo.fingerprint.hex(),
        "name": printable(name),
        "folder": printable(folder if photo.volume else f"/{folder}"),
        "absence": None if path and os.path.lexists(path) else absence,
        "width": photo.width,
        "height": photo.height,
        "camera": printable(photo.camera),
        "taken": photo.taken,
        "category": photo.category,
        "doubtful": bool(photo.review),
        "suggestion": (photo.best_turn or 0) if photo.review else 0,
        "turned": photo.turned,
        "checked": bool(photo.reviewed),
        "edited": photo.edit is not None,
        "skipped": bool(photo.skipped),
        "reason": photo.reason and printable(photo.reason),
    }
