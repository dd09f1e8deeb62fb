"""The dashboard and its API."""

from pathlib import Path

from flask import Flask, Response, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pgdyno.errors import BadInput, NotFound, PgdynoError
from pgdyno_web import api, formatting, pages, storage

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_app(home: Path) -> Flask:
    app = Flask(__name__)
    # Another site's name that resolves to this machine must not be able to read results.
    app.config.update(PGDYNO_HOME=home, TRUSTED_HOSTS=["localhost", "127.0.0.1", "[::1]"])
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_env.policies["json.dumps_kwargs"] = {}
    app.jinja_env.filters.update(formatting.FILTERS)
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(api.blueprint)
    app.teardown_appcontext(storage.close)
    app.after_request(_secure)
    app.register_error_handler(PgdynoError, _explain)
    app.register_error_handler(404, _explain)
    return app


def _secure(response: Response) -> Response:
    response.headers.update(SECURITY_HEADERS)
    return response


def _explain(error: PgdynoError | HTTPException) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        message, status = "there is nothing at this address", 404
    else:
        message, status = (
            str(error),
            404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 409,
        )
    if request.path.startswith(f"{api.blueprint.url_prefix}/"):
        return jsonify(error=message), status
    return render_template("error.html", message=message), status
