"""What all routes use to read a request and answer it."""

from typing import TypeVar

import msgspec
from flask import abort, current_app, request
from werkzeug import Response

from dcmd.review.backend import Backend

_Body = TypeVar("_Body", bound=msgspec.Struct)


def backend() -> Backend:
    shared: Backend = current_app.extensions["backend"]
    return shared


def read_body(kind: type[_Body]) -> _Body:
    if not request.is_json:  # Which no form on another site can claim.
        abort(415, "Send application/json.")
    return msgspec.json.decode(request.get_data(as_text=True), type=kind)


def json_response(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")
