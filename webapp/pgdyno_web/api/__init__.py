"""The API. Nearly every route is a method of `Lab`, with that method's arguments, document and description."""

from pgdyno_web.api import endpoints
from pgdyno_web.api.routes import blueprint

__all__ = ["blueprint", "endpoints"]
