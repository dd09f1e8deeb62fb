"""Turns a base backup into a cluster of the lab's, cut off from the server that it came from."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ..cluster.database import SUPERUSER, Login, Session, identifier
from ..cluster.server import Server
from ..formats import dumps
from ..formats.errors import Refused
from ..formats.files import last_lines
from ..formats.spec import DatabaseSpec
from ..system import commands
from . import locales

# These would have it follow a primary, or run the source's commands.
OF_THE_SOURCE = ("postgresql.auto.conf", "standby.signal", "recovery.signal", "postmaster.opts", "backup_manifest")
TAKING_OVER = f"""CREATE ROLE {SUPERUSER}
ALTER ROLE {SUPERUSER} SUPERUSER LOGIN
DELETE FROM pg_subscription
DELETE FROM pg_shdepend WHERE classid = 'pg_subscription'::regclass
"""
DATABASES = """
SELECT jsonb_object_agg(datname, jsonb_build_array(pg_get_userbyid(datdba), datcollate, datctype))
FROM pg_database WHERE NOT datistemplate"""
ROLES = "SELECT jsonb_agg(rolname ORDER BY rolname) FROM pg_roles WHERE rolname !~ '^pg_'"
SYSTEM_COLLATIONS = """
SELECT coalesce(jsonb_agg(DISTINCT collcollate), '[]') FROM pg_collation
WHERE collprovider = 'c' AND oid IN (SELECT refobjid FROM pg_depend WHERE refclassid = 'pg_collation'::regclass)"""
MISSING_LOCALE = re.compile(r'initialized with LC_\w+ "([^"]+)"')


def unpack(server: Server, backup: Path, log: Path) -> None:
    dumps.check_backup(backup)
    job, data = server.job, server.data
    if (backup / "PG_VERSION").exists():
        job.run(["cp", "--recursive", "--dereference", backup, data], log, privileged=True)
    else:
        for pattern, folder in (("base.tar*", data), ("pg_wal.tar*", data / "pg_wal")):
            for archive in backup.glob(pattern):
                folder.mkdir(exist_ok=True)
                job.run(["tar", "--extract", "--no-same-owner", "-f", archive, "-C", folder], log, privileged=True)
    if links := commands.run(["find", data, "-type", "l", "-printf", "%P\\n"]).split():
        raise Refused(f"database.backup: {links[0]} in it is a link to a directory that the lab must not touch")
    version, engine = (data / "PG_VERSION").read_text().strip(), server.engine
    if version != str(engine.major):
        raise Refused(
            f"database.backup: it is of PostgreSQL {version}, and engine {engine.facts['name']} is "
            f"{engine.facts['version']}. Use an engine of that version, or a dump"
        )
    for name in OF_THE_SOURCE:
        (data / name).unlink(missing_ok=True)
    for slot in (data / "pg_replslot").glob("*"):
        shutil.rmtree(slot)
    (data / "pg_hba.conf").write_text("local all all trust\n")
    (data / "pg_ident.conf").write_text("")
    if credentials := job.lab.credentials():
        commands.run(["chown", "--recursive", f"{credentials['user']}:{credentials['group']}", data])
    data.chmod(0o700)


def take_over(server: Server) -> None:
    """Recovers it in single-user mode, where no role is needed and no subscription starts."""
    script = server.job.temporary_folder() / "script.sql"
    script.write_text(TAKING_OVER)
    wanted: set[str] = set()
    while True:
        server.log.write_text("")
        with script.open() as statements:
            single = server.spawn(["--single", "-D", server.data, "template1"], server.log, stdin=statements)
        status, said = single.wait(), server.log.read_text(errors="replace")
        server.job.end(single)
        if not status:
            return
        if not (missing := set(MISSING_LOCALE.findall(said)) - wanted):
            causes = re.findall(r"(?:FATAL|PANIC): +(.*)", said)
            raise Refused(f"database.backup: it does not start: {causes[0] if causes else last_lines(said, 2)}")
        wanted |= missing
        locales.make(server.job.lab, server.data, missing)


def pick(server: Server, spec: DatabaseSpec, log: Path) -> Login:
    """The other databases are dropped, so that no trial has to copy them."""
    admin = server.logged_in(Login("template1"))
    with Session(admin) as session:
        databases, known_roles = session.ask(DATABASES) or {}, session.ask(ROLES)
    likely = [name for name in databases if name != "postgres"] or list(databases)
    name = spec["name"] or (likely[0] if len(likely) == 1 else "")
    if name not in databases:
        raise Refused(f"database.name: name one of the backup's databases, which are {', '.join(sorted(databases))}")
    owner, *own_locales = databases[name]
    if (user := spec["user"] or owner) not in known_roles:
        raise Refused(f"database.user: there is no role {user}; there are {', '.join(known_roles)}")
    locales.make(server.job.lab, server.data, own_locales)
    dropped = [f"DROP DATABASE {identifier(other)};" for other in databases if other != name]
    admin.execute("\n".join(dropped), log)
    server.shut_down()  # A new postmaster is needed to see a first folder of locales.
    server.start()
    with Session(server.logged_in(Login(name))) as session:
        locales.make(server.job.lab, server.data, session.ask(SYSTEM_COLLATIONS))
    return Login(name, user)
