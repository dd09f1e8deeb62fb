"""The dashboard and its API."""

import logging
import threading
from pathlib import Path

from flask import Flask, Response, request
from werkzeug.routing import IntegerConverter

from pgdyno.errors import in_a_form
from pgdyno.execution.callers import Offer
from pgdyno.importing import unpacking
from pgdyno.store.store import Store
from pgdyno.views import browsing
from pgdyno_agent.formats.files import fingerprint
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
STATIC = Path(__file__).with_name("static")
MAX_FORM_FIELDS = 200
READING_AHEAD_S = 5  # After that it goes on beside the readers.


class IdConverter(IntegerConverter):
    regex = "[0-9]{1,18}"  # Within SQLite's integers.


def create_app(home: Path, rules: access.Rules | None = None, offer: Offer | None = None) -> Flask:
    # The address of the static files changes with them, so that a browser can keep them for good.
    edition = fingerprint(sorted(file.stat().st_mtime for file in STATIC.rglob("*")))
    app = Flask(__name__, static_url_path=f"/static/{edition}")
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
    app.before_request(_speak_of_fields)
    app.teardown_request(lambda _: _speak_of_fields(False))
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(api.blueprint)
    app.after_request(_secure)
    app.teardown_appcontext(context.close)
    app.register_error_handler(Exception, problems.explain)
    return app


def warm_up(app: Flask) -> None:
    """Spares the first readers the migrations, the templates' compiling and the headlines' analysis."""

    def read_ahead() -> None:
        with Store(app.config["PGDYNO_HOME"]) as store:
            browsing.read_ahead(store)

    Store(app.config["PGDYNO_HOME"]).close()
    (reader := threading.Thread(target=read_ahead, daemon=True)).start()
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    reader.join(READING_AHEAD_S)
    # Requests that wait a moment for a thread are no cause for a warning each.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)


def _speak_of_fields(is_so: bool = True) -> None:
    in_a_form.set(is_so)


def _secure(response: Response) -> Response:
    response.headers.update(SECURITY_HEADERS)
    is_lasting = request.endpoint == "static" and response.status_code == 200
    response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_lasting else "private, no-cache"
    return response
