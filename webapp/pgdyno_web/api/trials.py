"""One trial: its figures, its series and its files."""

import math

from flask import Response, send_file

from pgdyno.model.records import Trial
from pgdyno.model.setups import Series
from pgdyno.results.time_series import with_the_worst
from pgdyno.views import artefacts, inspection, timelines
from pgdyno.views.inspection import TrialInFull
from pgdyno.views.timelines import Outline
from pgdyno_web import arguments
from pgdyno_web.api.routes import route
from pgdyno_web.context import store

BUCKETS = 500


def _trial(trial_id: int) -> Trial:
    store().catalogue.experiment_of(trial_id)
    return store().trials.get(trial_id)


@route("GET", "/trials/<id:trial_id>", TrialInFull)
def trial(trial_id: int) -> TrialInFull:
    """A trial with its series, checkpoints, percentiles, worst seconds, host, engine and every setting."""
    return inspection.examine(store(), trial_id) | {"series": series(trial_id)}


@route("GET", "/trials/<id:trial_id>/series", "Series")
def series(trial_id: int) -> Series:
    """A trial second by second, as columns."""
    details = store().trials.details(trial_id)
    return with_the_worst(details.get("series") or {}, details.get("histogram"))


@route("GET", "/trials/<id:trial_id>/outline", Outline, ["from", "to", "buckets"])
def outline(trial_id: int) -> Outline:
    """A trial's series, thinned for drawing. Every peak and trough is kept."""
    begin, end = arguments.seconds("from", -math.inf), arguments.seconds("to", math.inf)
    return timelines.read(store(), trial_id)[1].outline(begin, end, arguments.number("buckets", BUCKETS))


@route("GET", "/trials/<id:trial_id>/bundle", "application/gzip")
def bundle(trial_id: int) -> Response:
    """A trial's bundle as a .tar.gz, which another dashboard takes as an upload."""
    packed = artefacts.packed_bundle(_trial(trial_id))
    return send_file(packed, "application/gzip", as_attachment=True, download_name=f"trial-{trial_id}.tar.gz")


@route("GET", "/trials/<id:trial_id>/files/<file>", "*/*")
def trial_file(trial_id: int, file: str) -> Response:
    """One file of a trial's bundle, such as server.log."""
    # Anybody's bundle can be uploaded, so no file is ever sent as a type that a browser would run.
    is_text = file.endswith((".log", ".json", ".txt", ".conf", ".csv"))
    media_type = "text/plain" if is_text else "application/octet-stream"
    path = artefacts.file_of(_trial(trial_id), file)
    name = "".join(filter(str.isprintable, file))
    return send_file(path, media_type, as_attachment=not is_text, download_name=name, etag=False)
