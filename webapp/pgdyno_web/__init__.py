"""The dashboard and its API."""

import logging
from pathlib import Path

from flask import Flask, Response
from werkzeug.routing import IntegerConverter

from pgdyno.store.store import Store
from pgdyno.usecases import unpacking
from pgdyno.usecases.offers import Offer
from pgdyno_web import access, api, context, formatting, pages, problems

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
MAX_FORM_FIELDS = 200


class IdConverter(IntegerConverter):
    regex = "[0-9]{1,18}"  # Within SQLite's integers.


def create_app(home: Path, rules: access.Rules | None = None, offer: Offer | None = None) -> Flask:
    app = Flask(__name__)
    app.config.update(
        PGDYNO_HOME=home,
        PGDYNO_RULES=rules or access.rules_for(home),
        PGDYNO_OFFER=offer or Offer(),
        MAX_CONTENT_LENGTH=unpacking.MAX_UPLOAD_BYTES,
        MAX_FORM_PARTS=unpacking.MAX_FILES_SENT + MAX_FORM_FIELDS,
    )
    app.url_map.converters["id"] = IdConverter
    app.json.sort_keys = False  # type: ignore[attr-defined]
    formatting.install(app.jinja_env)
    app.before_request(access.guard)
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(api.blueprint)
    app.after_request(_secure)
    app.teardown_appcontext(context.close)
    app.register_error_handler(Exception, problems.explain)
    return app


def warm_up(app: Flask) -> None:
    """Spares the first reader the migrations and the templates' compiling."""
    Store(app.config["PGDYNO_HOME"]).close()
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    # Requests that wait a moment for a thread are no cause for a warning each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)


def _secure(response: Response) -> Response:
    response.headers.update(SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "private, no-cache")
    return response
