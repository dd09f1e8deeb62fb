"""Turns whatever went wrong into a sentence: JSON for the API, and a page for people."""

import sqlite3

from flask import current_app, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from pgdyno.errors import BadInput, HomeUnwritable, NotFound, PgdynoError
from pgdyno.execution.launching import BadMatrix, Busy
from pgdyno.importing.unpacking import TooLarge
from pgdyno.inputs.validation import in_a_forms_words
from pgdyno.store.home import obstacle

STATUSES = ((HomeUnwritable, 503), (NotFound, 404), (TooLarge, 413), (BadInput, 400), (Busy, 429), (PgdynoError, 409))
PLAIN_WORDS = {
    404: "there is nothing at this address",
    405: "this address does not take that method",
    413: "the request is past the limits: 1 GB in at most 500 files for an upload, and 1 MB for a matrix",
}


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.code or 500, PLAIN_WORDS.get(error.code or 0, str(error.description))
    if isinstance(error, OSError | sqlite3.OperationalError):
        error = obstacle(current_app.config["PGDYNO_HOME"]) or error
    if isinstance(error, PgdynoError):
        return next(status for kind, status in STATUSES if isinstance(error, kind)), in_a_forms_words(str(error))
    current_app.logger.error("%s %r failed", request.method, request.path, exc_info=error)
    if isinstance(error, OSError | sqlite3.OperationalError):
        return 503, f"the results cannot be read or written: {getattr(error, 'strerror', None) or error}"
    return 500, "the dashboard failed; the output of `pgdyno serve` says why"


def explain(error: Exception) -> ResponseReturnValue:
    status, message = _status_and_message(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(error.valid_methods or [])
    # Under a foreign host name no address can be made, so no page can.
    is_a_link = request.accept_mimetypes.best == "text/html"  # Such as a download that has nothing to give.
    if (request.path.startswith("/api/") and not is_a_link) or (isinstance(error, HTTPException) and status == 400):
        place = {"line": error.line} if isinstance(error, BadMatrix) else {}
        return jsonify(error=message, **place), status, headers
    page = "sign_in.html" if status == 401 else "error.html"
    return render_template(page, message=message, status=status), status, headers
