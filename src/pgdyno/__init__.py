"""pgdyno: a PostgreSQL benchmark lab that recommends settings from what it measured."""

import pgdyno_moved  # noqa: F401
