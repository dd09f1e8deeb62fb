"""The templates' filters."""

import time
from collections.abc import Callable

from pgdyno.model.metrics import METRICS
from pgdyno.model.records import describe_factors, short_key

FILTERS: dict[str, Callable[..., str]] = {
    "factors": describe_factors,
    "short": short_key,
    "metric": lambda value, name: "-" if value is None else METRICS[name].format(value),
    "metric_title": lambda name: METRICS[name].title,
    "percent": lambda value: "-" if value is None else f"{value:+.1f}%",
    "moment": lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)),
}
