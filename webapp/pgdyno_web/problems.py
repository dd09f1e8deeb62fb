"""Turns whatever went wrong into a sentence: JSON for the API, and a page for people."""

import sqlite3

from flask import current_app, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from pgdyno.errors import PgdynoError
from pgdyno.store.home import obstacle

STATUSES = {"bad_input": 400, "not_offered": 400, "forbidden": 403, "not_found": 404, "too_large": 413, "busy": 429}
STATUSES |= {"failed": 409, "home_unwritable": 503}
PLAIN_WORDS = {
    404: "there is nothing at this URL",
    405: "this URL does not take that method",
    413: "the request is past the limits: 1 GB in at most 500 files for an upload, and 1 MB for a matrix",
}


def _known(error: Exception) -> tuple[int, PgdynoError]:
    if isinstance(error, HTTPException):
        known = PgdynoError(PLAIN_WORDS.get(error.code or 0, str(error.description)))
        known.code = error.name.lower().replace(" ", "_")
        return error.code or 500, known
    if is_of_storage := isinstance(error, OSError | sqlite3.OperationalError):
        error = obstacle(current_app.config["PGDYNO_HOME"]) or error
    if isinstance(error, PgdynoError):
        return STATUSES[error.code], error
    current_app.logger.error("%s %r failed", request.method, request.path, exc_info=error)
    if is_of_storage:
        return 503, PgdynoError(f"the results cannot be read or written: {getattr(error, 'strerror', None) or error}")
    return 500, PgdynoError("the dashboard failed; the output of `pgdyno serve` says why")


def explain(error: Exception) -> ResponseReturnValue:
    status, known = _known(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(error.valid_methods or [])
    # Under a foreign host name no address can be made, so no page can.
    is_a_link = request.accept_mimetypes.best == "text/html"  # Such as a download that has nothing to give.
    if (request.path.startswith("/api/") and not is_a_link) or (isinstance(error, HTTPException) and status == 400):
        return jsonify(error=str(known), code=known.code, key=known.key, line=known.line), status, headers
    page = "sign_in.html" if status == 401 else "error.html"
    return render_template(page, message=str(known), status=status), status, headers
