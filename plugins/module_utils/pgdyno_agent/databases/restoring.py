"""Brings the user's data into a cluster, and reads back what it has become."""

from __future__ import annotations

import os
from pathlib import Path

from ..cluster.database import DATABASE, Database, Login, Session, identifier, literal
from ..cluster.server import Server
from ..formats import conf
from ..formats.bundle import DatabaseFacts
from ..formats.errors import Refused
from ..formats.spec import DatabaseSpec
from ..host import facts
from ..host.background import Tell
from ..host.inputs import Input
from . import backup, extensions, links, locales, roles, search_paths
from .dump import Dump

# A restore that fails is thrown away, so it need not survive a crash.
QUICK = {"fsync": "off", "full_page_writes": "off", "wal_level": "minimal", "max_wal_senders": 0, "autovacuum": "off"}
# A database's own settings must not get in the way of the lab's work in it.
UNHINDERED = "-c statement_timeout=0 -c lock_timeout=0 -c default_transaction_read_only=off -c vacuum_cost_delay=0"
LET_IN = "ALTER ROLE {} LOGIN CONNECTION LIMIT -1 VALID UNTIL 'infinity';"
READ_BACK = """
SELECT jsonb_build_object(
    'name', datname, 'owner', pg_get_userbyid(datdba), 'encoding', pg_encoding_to_char(encoding),
    'locale', coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datcollate),
    'locale_provider', CASE datlocprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
    'extensions', ARRAY(SELECT extname FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY 1),
    'size_bytes', pg_database_size(d.oid),
    'own_settings', ARRAY(
        SELECT DISTINCT lower(split_part(unnest(setconfig), '=', 1)) FROM pg_db_role_setting
        WHERE setdatabase IN (0, d.oid) AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = {user}))
        ORDER BY 1))
FROM pg_database d WHERE datname = current_database()"""


def settings_for_restoring() -> dict[str, object]:
    megabytes, jobs = facts.memory()["MemTotal"] >> 20, len(os.sched_getaffinity(0))
    return {
        **QUICK,
        "shared_buffers": f"{min(256, megabytes // 8)}MB",
        "maintenance_work_mem": f"{max(16, min(1024, megabytes // 4 // jobs))}MB",
        "max_locks_per_transaction": 1024,
        "max_prepared_transactions": 100,
        "max_connections": 100 + jobs,
    }


def from_dump(server: Server, dump: Dump, spec: DatabaseSpec, globals_file: Path | None, log: Path) -> Login:
    """The server has an empty cluster, and is left running."""
    dump.check()
    extensions.require(server.engine, sorted(dump.outline.extensions))
    locales.make(server.job.lab, server.data, dump.locales(spec))
    settings = settings_for_restoring()
    if "pg_cron" in dump.outline.extensions:
        # It can be created only if it is preloaded for that database. Without a worker, it starts no job.
        settings |= {"shared_preload_libraries": "pg_cron", "cron.database_name": dump.name(spec)}
        settings["max_worker_processes"] = 0
    server.configure(settings)
    server.start()
    login = dump.restore(server, spec, globals_file, log)
    links.refresh_views(as_superuser(server, login.database), dump.outline.refreshes, log)
    as_superuser(server, login.database).execute(search_paths.UNPIN_AS_MADE, log)
    return login


def from_backup(
    server: Server, source: Input, spec: DatabaseSpec, checksums: bool | None, tell: Tell, log: Path
) -> Login:
    tell("Copying the base backup", None)
    backup.unpack(server, Path(source["path"]), log)
    server.configure({**settings_for_restoring(), "max_connections": 1000, "max_prepared_transactions": 1000})
    tell("Recovering the base backup", None)
    backup.take_over(server)
    server.start()
    login = backup.pick(server, spec, log)
    with Session(server.logged_in(Login("template1"))) as session:
        has_checksums = conf.boolean(session.ask("SELECT to_json(current_setting('data_checksums'))"))
    if checksums not in (None, has_checksums):
        server.shut_down()
        switch = "--enable" if checksums else "--disable"
        server.job.run([server.engine.program("pg_checksums"), switch, "--no-sync", server.data], log)
        server.start()
    return login


def as_superuser(server: Server, name: str) -> Database:
    database = server.logged_in(Login(name))
    database.options = UNHINDERED
    return database


def settle_in(server: Server, login: Login, fingerprint: str, log: Path) -> DatabaseFacts:
    """Lets the load's role in, and gives the lab a database of its own beside the user's."""
    statements = [LET_IN.format(identifier(login.user))]
    statements += [f"CREATE DATABASE {DATABASE} TEMPLATE template0;"] * (login.database != DATABASE)
    as_superuser(server, "template1").execute("\n".join(statements), log)
    links.remove(as_superuser(server, login.database), log)
    return read_back(server, login, fingerprint)


def let_in(server: Server, found: DatabaseFacts, names: list[str], chosen_settings: list[str], log: Path) -> None:
    """For the roles of a log. A made-up one would have other privileges, policies and settings."""
    admin = as_superuser(server, "template1")
    with Session(admin) as session:
        known = {*session.ask(backup.ROLES), "postgres"}
        made = (
            [] if session.ask("SELECT to_json(to_regrole('postgres') IS NOT NULL)") else roles.stand_ins(["postgres"])
        )
    if missing := [name for name in names if name not in known]:
        raise Refused(
            f"workload.log: it has sessions of {', '.join(missing[:10])}, and the dump has no such role. Give "
            "database.globals, or play every session as one role with database.user"
        )
    admin.execute("\n".join([*made, *(LET_IN.format(identifier(name)) for name in names)]), log)
    for name in names:
        refuse_overridden(read_back(server, Login(found["name"], name), found["fingerprint"]), chosen_settings)


def read_back(server: Server, login: Login, fingerprint: str) -> DatabaseFacts:
    with Session(as_superuser(server, login.database)) as session:
        found: DatabaseFacts = session.ask(READ_BACK.format(user=literal(login.user)))
    extensions.require(server.engine, found["extensions"])
    return {**found, "user": login.user, "fingerprint": fingerprint}


def refuse_overridden(found: DatabaseFacts, chosen_settings: list[str]) -> None:
    """A trial is labelled with its settings, so the load must not run with others."""
    if overridden := sorted({*found["own_settings"]} & {*chosen_settings}):
        raise Refused(
            f"settings.{overridden[0]}: the database {found['name']} or the role {found['user']} has its own value, "
            f"which would win. To test another, put `ALTER DATABASE` or `ALTER ROLE ... RESET {overridden[0]}` in "
            "workload.setup"
        )
