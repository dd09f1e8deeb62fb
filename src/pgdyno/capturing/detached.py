"""A capture in the background, for a caller that cannot wait."""

import functools
from pathlib import Path
from typing import cast

from pgdyno.capturing.request import Capturing, Request
from pgdyno.errors import Busy, PgdynoError
from pgdyno.execution import background
from pgdyno.store.home import make_private
from pgdyno_agent.formats.files import read_json, write_json

STATE, STOP = "state.json", "stop"


def folder_of(home: Path) -> Path:
    return home / "capturing"


def start(home: Path, request: Request, output: Path) -> Capturing:
    def begin() -> None:
        (folder / STOP).unlink(missing_ok=True)
        write_json(folder / STATE, {"phase": "Starting."})

    make_private(home)
    if not background.start(folder := folder_of(home), functools.partial(_work, folder, request, output), begin):
        raise Busy("a capture is running already; wait for it, or stop it")
    return status(home)


def _work(folder: Path, request: Request, output: Path) -> None:
    from pgdyno.capturing import capture  # psycopg is slow to import.

    try:
        capture.put_back_leftovers(request)
        own = capture.Capture(
            request, output, lambda phase: write_json(folder / STATE, {"phase": phase}), (folder / STOP).exists
        )
        write_json(folder / STATE, {"result": own.run()})
    except PgdynoError as error:
        write_json(folder / STATE, {"error": str(error)})


def status(home: Path) -> Capturing:
    is_alive, file = background.is_alive(folder_of(home)), folder_of(home) / STATE
    state = read_json(file) if file.exists() else {}
    if "phase" in state and not is_alive:
        state = {"error": "the capture was killed. Any later capture of that server puts its settings back"}
    return cast(Capturing, {"running": is_alive, "phase": None, "result": None, "error": None} | state)


def stop(home: Path) -> Capturing:
    if background.is_alive(folder_of(home)):
        (folder_of(home) / STOP).touch()
        background.wait(folder_of(home))
    return status(home)
