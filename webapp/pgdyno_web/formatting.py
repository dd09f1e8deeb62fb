"""What the templates can call."""

import re
import time
from collections.abc import Callable
from urllib.parse import urlencode

from flask import request, url_for
from jinja2 import Environment
from markupsafe import Markup
from werkzeug.datastructures import MultiDict

from pgdyno.model.factors import describe_factors, short_key
from pgdyno.model.records import ACTIVE_STATES
from pgdyno.model.risks import RISKS
from pgdyno.model.words import describe_database, duration, interval, plural, size
from pgdyno.workloads.registry import METRICS

NOTHING = "\N{EN DASH}"


def address(endpoint: str | None = None, anchor: str = "", **changes: object) -> str:
    """This page, or another of the same experiment, with the query kept but for `changes`. None removes a key."""
    query: MultiDict[str, object] = MultiDict(request.args)
    for key, value in changes.items():
        query.setlist(key, value if isinstance(value, list) else [] if value is None else [value])
    pairs = urlencode([(key, str(value)) for key, value in query.items(multi=True)])
    path = url_for(endpoint or str(request.endpoint), **(request.view_args or {}))
    return path + (f"?{pairs}" if pairs else "") + (f"#{anchor}" if anchor else "")


def goal_query() -> dict[str, list[str]]:
    """What of this address says how results are judged, for the pages and files that must judge alike."""
    kept = ("objective", "min_gain_pct", "accept_risks", "stock_only", "baseline", "pooled", "condition", "where")
    return {key: own for key, own in request.args.lists() if key in kept or key.startswith(("min.", "max."))}


def _or_nothing(show: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *more: show(value, *more) if value or value == 0 else NOTHING


def _with_code(sentence: str) -> Markup:
    """A finding has its statement between backticks."""
    parts = re.fullmatch(r"(.*?)`(.*)`(.*)", sentence, re.DOTALL)
    return Markup("{}<code>{}</code>{}").format(*parts.groups()) if parts else Markup.escape(sentence)


FILTERS: dict[str, Callable[..., object]] = {
    "factors": describe_factors,
    "as_baseline": lambda choices: "\n".join(f"{key}={value}" for key, value in choices.items()),
    "database": describe_database,
    "short": short_key,
    "plural": plural,
    "breakable": lambda name: Markup("_<wbr>").join(name.split("_")),
    "pairs": lambda values: [(value, short_key(value)) for value in values],
    "titled": lambda names, also: [(name, METRICS[name].title) for name in dict.fromkeys([*names, also])],
    "sentence": lambda text: text[:1].upper() + text[1:],
    "first_sentence": lambda text: re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)[0],
    "with_code": _with_code,
    "words": lambda code: code.replace("_", " "),
    "metric_title": lambda name: METRICS[name].title,
    "metric": _or_nothing(lambda value, name: METRICS[name].format(value)),
    "known": _or_nothing(str),
    "number": _or_nothing(lambda value: f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"),
    "percent": _or_nothing(lambda value: f"{value:+.1f}%"),
    "interval": _or_nothing(interval),
    "size": _or_nothing(size),
    "duration": _or_nothing(duration),
    "utc": _or_nothing(lambda seconds: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))),
    "moment": _or_nothing(lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))),
}


def install(environment: Environment) -> None:
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(FILTERS)
    described = {name: vars(metric) for name, metric in METRICS.items()}
    environment.globals.update(
        address=address,
        goal_query=goal_query,
        METRICS=METRICS,
        DESCRIBED_METRICS=described,
        RISKS=RISKS,
        ACTIVE_STATES=ACTIVE_STATES,
    )
