"""pgdyno: a PostgreSQL benchmark lab that recommends settings from what it measured.

    import pgdyno

    lab = pgdyno.Lab()
    experiment = lab.run("matrix.yml")
    print(lab.export(experiment["id"], "conf"))

The names in `__all__` are the Python API, which docs/python.md describes. Every module of the package is private.
"""

from typing import TYPE_CHECKING

from pgdyno.errors import BadInput, NotFound, PgdynoError

if TYPE_CHECKING:
    from pgdyno.lab import Lab

__all__ = ["BadInput", "Lab", "NotFound", "PgdynoError"]


def __getattr__(name: str) -> "type[Lab]":
    """`Lab` imports everything, which a worker would otherwise wait for."""
    if name != "Lab":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pgdyno.lab import Lab

    return Lab
