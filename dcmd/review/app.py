"""The page's routes."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import Annotated, Any, Literal

import msgspec
from flask import Blueprint, Flask, abort, render_template, request, send_file
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from dcmd.base.errors import CatalogueError, DcmdError, RefusedError
from dcmd.base.text import printable
from dcmd.catalogue.records import Photo
from dcmd.daemon.status import Progress, read_status
from dcmd.disk.places import locate
from dcmd.disk.volumes import Volume, mounted_volumes
from dcmd.process.folders import content_of
from dcmd.review import albums, collections, pictures
from dcmd.review.access import Access, add_headers
from dcmd.review.backend import Backend
from dcmd.review.collections import Collection
from dcmd.review.web import MOST_ID, Id, backend, find_collection, json_response, read_body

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


def create_app(shared: Backend, access: Access) -> Flask:
    app = Flask(__name__)
    app.extensions["backend"] = shared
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
    revision, known = backend().collections()
    try:
        status = read_status(backend().config.state_dir)
    except DcmdError:
        status = None  # It does not answer, which need not stop the review.
    # Watched folders share a collection, and a busy one speaks for it.
    sources = sorted(status.sources if status else [], key=lambda source: source.state == "working")
    progress = {collections.collection_of(source).id: source for source in sources}
    listed = {collection.id for collection in known}
    new = [
        collections.collection_of(source) for key, source in progress.items() if key not in listed
    ]
    volumes = mounted_volumes()
    return json_response(
        revision=revision,
        daemon=status is not None,
        categories=backend().categories(),
        labels={name: backend().wording.label(name) for name in backend().categories()},
        collections=[
            _describe_collection(collection, progress.get(collection.id), volumes)
            for collection in known + new
        ],
    )


@routes.get("/collections/<collection_id>/<any(review, all, keywords):view>")
def listing(collection_id: str, view: str) -> Response:
    collection = find_collection(collection_id)
    with backend().catalogue() as catalogue:
        if view == "keywords":
            return json_response(
                sections=collections.by_subject(catalogue, collection, backend().wording)
            )
        if view == "review":
            return json_response(sections=collections.to_review(catalogue, collection))
        return json_response(
            sections=collections.by_category(
                catalogue, collection, backend().categories(), backend().wording
            )
        )


@routes.get("/photos")
def photos() -> Response:
    ids = msgspec.convert(request.args.get("ids", "").split(","), _Ids, strict=False)
    volumes = mounted_volumes()
    return json_response(photos=[_describe(photo, volumes) for photo in backend().photos(ids)])


@routes.post(_PHOTO)
def change(photo_id: int, version: str) -> Response:
    wanted = read_body(Change)
    if wanted.category not in (None, *backend().categories()):
        abort(400, "There is no such category.")
    photo = _photo(photo_id, version)
    outcome = backend().change(photo, wanted.turn or 0, wanted.category, wanted.undo)
    if outcome.status in ("skipped", "failed"):
        raise RefusedError(outcome.reason)
    [photo] = backend().photos([photo_id])
    note = None if photo.review else outcome.reason  # A standing doubt is no news.
    return json_response(photo=_describe(photo, mounted_volumes()), note=note)


@routes.get(f"{_PHOTO}/preview")
def preview(photo_id: int, version: str) -> Response:
    photo = _photo(photo_id, version)
    jpeg = backend().heavy_work(lambda: pictures.preview(photo)) or abort(404, "It has no preview.")
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})


@routes.get(f"{_PHOTO}/thumbnail")
def thumbnail(photo_id: int, version: str) -> Response:
    photo, memory_mb = _photo(photo_id, version), backend().config.decode_memory_mb
    jpeg = backend().heavy_work(lambda: pictures.rendered(photo, memory_mb))
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})


@routes.get(f"{_PHOTO}/original")
def original(photo_id: int, version: str) -> Response:
    """Where the browser can do the decoding, a full-size view costs the board no memory."""
    photo, memory_mb = _photo(photo_id, version), backend().config.decode_memory_mb
    if original := pictures.original(photo):
        return send_file(*original)  # The server closes the file once it is sent.
    jpeg = backend().heavy_work(lambda: pictures.rendered(photo, memory_mb, is_large=True))
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})


@routes.get(f"{_PHOTO}/keywords")
def keywords(photo_id: int, version: str) -> Response:
    with content_of(photo := _photo(photo_id, version)) as content:
        words = dict.fromkeys([*content.facts.keywords, *photo.keywords])
    return json_response(keywords=[printable(word) for word in words])


@routes.app_errorhandler(HTTPException)
@routes.app_errorhandler(DcmdError)
@routes.app_errorhandler(msgspec.DecodeError)
def explain(error: Exception) -> Response:
    match error:
        case HTTPException():
            status, text = error.code, error.description
        case DcmdError():
            status, text = 503 if isinstance(error, CatalogueError) else 409, str(error)
        case _:
            status, text = 400, str(error)
    return Response(printable(text), status, mimetype="text/plain")


def _photo(photo_id: int, version: str) -> Photo:
    """The version makes sure that a change applies to what the person saw."""
    [photo] = backend().photos([photo_id]) or abort(404, "The catalogue has no such photo.")
    if version_of(photo) != version:
        raise RefusedError("the photo has changed since this page showed it")
    return photo


def version_of(photo: Photo) -> str:
    """A change in a sidecar leaves the content hash as it was."""
    state = repr((photo.content_hash, photo.orientation, photo.keywords))
    return blake2b(state.encode(), digest_size=12).hexdigest()


def _describe_collection(
    collection: Collection, progress: Progress | None, volumes: Sequence[Volume]
) -> dict[str, Any]:
    return {
        "id": collection.id,
        "name": collection.name,
        "where": printable(collection.volume.partition("/")[0] or collection.folder),
        "card": bool(collection.volume or collection.root),
        "present": collection.is_present(volumes),
        "photos": collection.photos,
        "waiting": collection.waiting,
        "progress": progress,
        "safe": bool(progress and progress.safe_to_remove),
    }


def _describe(photo: Photo, volumes: Sequence[Volume]) -> dict[str, Any]:
    path = locate(photo, volumes)
    folder, _, name = os.fsdecode(photo.path).rpartition("/")
    absence = "Card not inserted" if path is None else "File not found"
    return {
        "id": photo.id,
        "version": version_of(photo),
        "name": printable(name),
        "folder": printable(folder if photo.volume else f"/{folder}"),
        "absence": None if path and os.path.lexists(path) else absence,
        "width": photo.width,
        "height": photo.height,
        "camera": printable(photo.camera),
        "taken": photo.taken,
        "category": photo.category,
        "doubtful": photo.review,
        "suggestion": photo.suggested_turn if photo.review else 0,
        "turned": photo.turned,
        "checked": photo.reviewed,
        "edited": bool(photo.undo or photo.turned or photo.keywords),
        "skipped": photo.skipped,
        "reason": photo.reason and printable(photo.reason),
    }
