"""Single photos: what is known of them, their pictures, and changes to them."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from dcmd.base.errors import RefusedError
from dcmd.catalogue.records import Photo
from dcmd.review import pictures
from dcmd.review.changes import MOST_ID, Change, Id
from dcmd.review.descriptions import version_of
from dcmd.review.web import backend, json_response, read_body

_AT_ONCE = msgspec.Meta(max_length=200)
_PHOTO = f"/photos/<int(max={MOST_ID}):photo_id>/<version>"
_KEEP = "private, max-age=604800, immutable"  # A changed file has a new version in its address.
_PATIENCE_SECONDS = 1

routes = Blueprint("photos", __name__)


class Changes(msgspec.Struct, forbid_unknown_fields=True):
    changes: Annotated[list[Change], _AT_ONCE]


@routes.get("/photos")
def photos() -> Response:
    texts = request.args.get("ids", "").split(",")
    ids = msgspec.convert(texts, Annotated[list[Id], _AT_ONCE], strict=False)
    return json_response(photos=backend().describe(ids))


@routes.post("/changes")
def change() -> Response:
    changes = read_body(Changes).changes
    if not {change.category for change in changes} <= {None, *backend().categories()}:
        abort(400, "There is no such category.")
    backend().changes.add(changes)
    return json_response(photos=backend().describe(list({change.id for change in changes})))


@routes.get("/changes")
def tally() -> Response:
    return json_response(tally=backend().changes.tally(_PATIENCE_SECONDS))


@routes.post("/changes/stop")
def stop() -> Response:
    read_body(msgspec.Struct)
    backend().changes.stop()
    return json_response(photos=[])


@routes.get(f"{_PHOTO}/preview")
def preview(photo_id: int, version: str) -> Response:
    photo = _photo(photo_id, version)
    return _jpeg(lambda: pictures.preview(photo))


@routes.get(f"{_PHOTO}/thumbnail")
def thumbnail(photo_id: int, version: str) -> Response:
    photo, memory_mb = _photo(photo_id, version), backend().config.decode_memory_mb
    return _jpeg(lambda: pictures.rendered(photo, memory_mb))


@routes.get(f"{_PHOTO}/original")
def original(photo_id: int, version: str) -> Response:
    """Where the browser can do the decoding, a full-size view costs the board no memory."""
    photo, memory_mb = _photo(photo_id, version), backend().config.decode_memory_mb
    if original := pictures.original(photo):
        return send_file(*original)  # The server closes the file once it is sent.
    return _jpeg(lambda: pictures.rendered(photo, memory_mb, is_large=True))


def _photo(photo_id: int, version: str) -> Photo:
    photo = backend().photo(photo_id) or abort(404, "The catalogue has no such photo.")
    if version_of(photo) != version:
        raise RefusedError("the photo has changed since this page showed it")
    return photo


def _jpeg(make: Callable[[], bytes | None]) -> Response:
    jpeg = backend().heavy_work(make) or abort(404, "It has no preview.")
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": _KEEP})
