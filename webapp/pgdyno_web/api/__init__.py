"""The API. It gives the same documents that the CLI prints with --json, and those that the pages draw."""

from pgdyno_web.api import advice, experiments, housekeeping, lab, production, trials
from pgdyno_web.api.routes import blueprint

__all__ = ["advice", "blueprint", "experiments", "housekeeping", "lab", "production", "trials"]
