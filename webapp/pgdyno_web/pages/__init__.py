"""The pages that people read. They change nothing: their scripts do that through the API."""

from pgdyno_web.pages import experiment, lab, production, trials
from pgdyno_web.pages.routes import blueprint

__all__ = ["blueprint", "experiment", "lab", "production", "trials"]
