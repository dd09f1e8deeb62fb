"""Starts the programs that speak to a server through libpq, and has the runner time single statements."""

from __future__ import annotations

import inspect
import json
import select
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Literal

from ..formats import digests, sql
from ..formats.errors import LabError, ServerGone
from ..formats.files import last_lines
from ..formats.statements import Example
from . import libpq, runner
from .database import SUPERUSER, Database, literal
from .runner import Answer, Request

# A host has no copy of the agent to import from, so a program is given its modules as an argument.
BOOTSTRAP = """
import json, sys, types
for name, source in json.loads(sys.argv[1]).items():
    module = sys.modules[name] = types.ModuleType(name)
    module.__package__ = name.rpartition(".")[0]
    exec(compile(source, name, "exec"), vars(module))
module.main(json.loads(sys.argv[2]))"""
TICK_S, CHORE_S = 0.05, 3600


def sources_of(*modules: ModuleType) -> dict[str, str]:
    """Call it on import, since Ansible deletes a module's files while the trial runs on."""
    return {each.__name__: inspect.getsource(each) for each in (sql, digests, libpq, *modules)}


RUNNER = sources_of(runner)


def spawn_program(
    database: Database, sources: dict[str, str], orders: Mapping[str, object], **options: Any
) -> subprocess.Popen[Any]:
    """It starts with this process's rights, and gives them up once it has loaded libpq."""
    own, account = database.engine.program("../lib/libpq.so.5"), database.job.lab.credentials()
    start = libpq.Start(
        libpq=str(own) if own.exists() else own.name,
        credentials=(account["user"], account["group"]) if account else None,
    )
    command = [sys.executable, "-I", "-S", "-c", BOOTSTRAP, json.dumps(sources), json.dumps({**start, **orders})]
    return database.job.spawn(command, privileged=True, env=database.environment(), **options)


def settings_as_sql(settings: Mapping[str, str]) -> list[str]:
    return [
        f"SELECT pg_catalog.set_config({literal(name)}, {literal(value)}, true)" for name, value in settings.items()
    ]


class Client:
    """`tick` is called now and then while an answer is awaited."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.tick: Callable[[], object] = lambda: None
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = spawn_program(database, RUNNER, {}, encoding="utf-8", errors="replace", **pipes)

    def run(
        self,
        example: Example,
        timeout_s: float,
        preamble: Sequence[str] = (),
        wants: Literal["time", "rows", "digest"] = "time",
    ) -> Answer:
        """As its own role, in a transaction that is rolled back."""
        return self._ask(
            Request(
                role=example.role or self._database.login.user,
                preamble=[*example.preamble, *preamble],
                sql=example.sql,
                parameters=example.parameters,
                types=example.types,
                timeout_s=timeout_s,
                wants=wants,
            )
        )

    def administer(self, statement: str, timeout_s: float = CHORE_S) -> Any:
        """As the superuser, for good. Returns the last result's first value, which must be JSON."""
        answer = self._ask(
            Request(
                role=SUPERUSER,
                preamble=None,
                sql=statement,
                parameters=None,
                types=None,
                timeout_s=timeout_s,
                wants="rows",
            )
        )
        if "error" in answer or "timed_out" in answer:
            raise LabError(f"ERROR:  {answer['error'][1]}" if "error" in answer else "it took too long")
        return json.loads(answer["rows"][0][0] or "null") if answer["rows"] else None

    def _ask(self, request: Request) -> Answer:
        process = self.process
        assert process.stdin and process.stdout and process.stderr
        try:
            print(json.dumps(request), file=process.stdin, flush=True)
            while not select.select([process.stdout], [], [], TICK_S)[0]:
                self.tick()
            line = process.stdout.readline()
        except BrokenPipeError:
            line = ""
        if not line:
            raise ServerGone(f"the server stopped answering: {last_lines(process.stderr.read(), 4)}")
        answer: Answer = json.loads(line)
        return answer

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.job.end(self.process)
