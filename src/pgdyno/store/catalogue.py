"""Queries across experiments, for browsing."""

import sqlite3


class Catalogue:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute
