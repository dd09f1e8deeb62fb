"""A small application on a real server of its own: the source of dumps, backups and statement logs."""

import contextlib
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from pgdyno_agent.host.lab import Lab as HostLab

SECRET, PASSWORD = "quokka", "s3cr:t@ph/rase"
SCHEMA = f"""
CREATE ROLE "Shop Owner";
CREATE ROLE readers;
CREATE ROLE app LOGIN PASSWORD '{PASSWORD}' IN ROLE readers;
CREATE ROLE dumper LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data;
CREATE TABLESPACE fast LOCATION :'place';
CREATE DATABASE shop OWNER "Shop Owner" TEMPLATE template0 ENCODING 'UTF8'
    LOCALE 'C.UTF-8' LOCALE_PROVIDER icu ICU_LOCALE 'sv-SE';
ALTER DATABASE shop SET search_path = store, public;
ALTER ROLE app SET temp_buffers = '9MB';
\\connect shop
CREATE EXTENSION pgcrypto SCHEMA public;
CREATE EXTENSION "uuid-ossp" SCHEMA public;
CREATE EXTENSION pg_trgm SCHEMA public;
CREATE SCHEMA store AUTHORIZATION "Shop Owner";
GRANT CREATE ON TABLESPACE fast TO "Shop Owner";
SET ROLE "Shop Owner";
CREATE TABLE customers (id serial PRIMARY KEY, email text UNIQUE, token uuid DEFAULT uuid_generate_v4());
CREATE INDEX ON customers USING gin (email gin_trgm_ops) TABLESPACE fast;
CREATE TABLE orders (id bigserial, customer int REFERENCES customers, total numeric) PARTITION BY HASH (customer);
CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO customers (email) SELECT '{SECRET}' || n || E'\\n\\\\.\\nGRANT x TO y;' FROM generate_series(1, 1000) n;
INSERT INTO orders (customer, total) SELECT n % 1000 + 1, n FROM generate_series(1, 20000) n;
GRANT USAGE ON SCHEMA store TO readers;
GRANT SELECT ON ALL TABLES IN SCHEMA store TO readers;
GRANT INSERT, UPDATE ON customers, orders TO app;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA store TO app;
"""


class Shop:
    def __init__(self, bindir):
        self.bindir, self.account = bindir, HostLab.from_options({})
        self.folder = self.account.hand_over(Path(tempfile.mkdtemp(prefix="pgdyno-shop-", dir="/var/tmp")))
        self.folder.chmod(0o755)
        self.data, place = self.folder / "data", self.account.private_folder(self.folder / "fast")
        self.run("initdb", "--no-sync", "--locale=C", "--encoding=UTF8", "--username=postgres", self.data)
        (self.data / "pg_hba.conf").write_text(
            "local shop dumper scram-sha-256\nlocal all dumper reject\n"
            "local all all trust\nlocal replication all trust\n"
        )
        self.start()
        self.sql(SCHEMA, "postgres", f"--set=place={place}")

    def run(self, program, *arguments, **options):
        environment = {"PGHOST": str(self.folder), "PGUSER": "postgres", "PATH": "/usr/bin:/bin"}
        options = {"env": environment, "cwd": self.folder, "text": True, **self.account.credentials(), **options}
        return subprocess.check_output([self.bindir / program, *map(str, arguments)], **options)

    def sql(self, text, database="shop", *options):
        return self.run("psql", "-XqAt", "--set=ON_ERROR_STOP=1", *options, database, input=text).strip()

    def start(self, **settings):
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder, "fsync": "off", **settings}
        (self.data / "postgresql.conf").write_text("".join(f"{name} = '{value}'\n" for name, value in settings.items()))
        self.run("pg_ctl", "start", "--pgdata", self.data, "--log", self.folder / "server.log")

    def stop(self):
        self.run("pg_ctl", "stop", "--pgdata", self.data)

    @functools.cache  # noqa: B019
    def dump(self, name, *options):
        self.run("pg_dump", *options, "--file", name, "shop")
        return self.folder / name

    @functools.cached_property
    def globals(self):
        self.run("pg_dumpall", "--globals-only", "--file=globals.sql")
        return self.folder / "globals.sql"

    @contextlib.contextmanager
    def logging(self, name, **settings):
        """What runs meanwhile is logged in all three formats. Yields the files' common path, without an ending."""
        self.stop()
        usual = {"logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog", "log_directory": self.folder}
        self.start(**usual, log_filename=f"{name}.log", log_file_mode="0644", **settings)
        try:
            yield self.folder / name
        finally:
            self.stop()
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)
