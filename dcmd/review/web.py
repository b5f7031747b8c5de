"""What all routes use to read a request and answer it."""

from typing import Annotated, TypeVar

import msgspec
from flask import abort, current_app, request
from werkzeug import Response

from dcmd.review.backend import Backend
from dcmd.review.collections import Collection

MOST_ID = 2**53
Id = Annotated[int, msgspec.Meta(ge=0, le=MOST_ID)]

_Body = TypeVar("_Body", bound=msgspec.Struct)


def backend() -> Backend:
    shared: Backend = current_app.extensions["backend"]
    return shared


def find_collection(collection_id: str) -> Collection:
    found = (
        collection for collection in backend().collections()[1] if collection.id == collection_id
    )
    return next(found, None) or abort(404, "The catalogue has no such card.")


def read_body(kind: type[_Body]) -> _Body:
    if not request.is_json:  # Which no form on another site can claim.
        abort(415, "Send application/json.")
    return msgspec.json.decode(request.get_data(as_text=True), type=kind)


def json_response(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")
