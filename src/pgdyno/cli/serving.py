"""The command that runs the dashboard."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from pgdyno import paths
from pgdyno.cli.commands import Texts, command, flag, lab
from pgdyno.cli.output import complain
from pgdyno.errors import PgdynoError
from pgdyno.execution.callers import make_offer
from pgdyno.execution.worker import RESUMED_LATER
from pgdyno.importing.unpacking import MAX_UPLOAD_BYTES

THREADS, CONNECTIONS = 8, 500
Inventories = list[Path] | None


@command(has_json=False)
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8432,
    host: Annotated[str, flag("The IP address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[Texts, flag("A name that people reach it by; repeat for more.", metavar="NAME")] = None,
    inventory: Annotated[Inventories, flag("One to launch on; repeat for more.", "--inventory", "-i")] = None,
    offer: Annotated[Texts, flag("A path, URL, connection string or flag that requests may name.")] = None,
    production: Annotated[Inventories, flag("Servers that it may apply advice to.", metavar="INVENTORY")] = None,
    resume: Annotated[bool, flag("First resume the experiments that a reboot interrupted.", "--resume")] = False,
) -> None:
    """Run the dashboard and its API. PGDYNO_TOKEN sets the token; without it one is generated."""
    from waitress.server import create_server  # These are slow to import.

    from pgdyno_web import access, create_app, warm_up

    rules = access.rules_for(paths.home(), host, allow_host or [])
    dashboard = create_app(paths.home(), rules, make_offer(inventory or [], offer or [], production or []))
    limits: dict[str, Any] = {
        "threads": THREADS,
        "connection_limit": CONNECTIONS,
        "max_request_body_size": MAX_UPLOAD_BYTES,
    }
    try:
        server = create_server(dashboard, host=host, port=port, asyncore_use_poll=True, ident="pgdyno", **limits)
    except OSError as error:
        raise PgdynoError(f"cannot listen on {host}, port {port}: {error.strerror}. See --port and --host") from None
    warm_up(dashboard)
    address = f"http://{access.own_name(host)}:{getattr(server, 'effective_port', port)}/"
    complain(f"The dashboard is at {address}")
    if rules.token_file and os.environ.get("JOURNAL_STREAM"):  # Others may read the journal.
        complain(f"The token is kept in {rules.token_file}.")
    elif rules.token_file:
        complain(f"The token is kept in {rules.token_file}. Sign in at {address}sign-in#token={rules.token}")
    if rules.is_shared:
        complain("The token travels unencrypted, unless a proxy in front adds TLS.")
    if resume:
        os.environ[RESUMED_LATER] = "yes"
        complain(*(f"Experiment {number} was interrupted, and goes on." for number in lab().resume_interrupted()))
    server.run()
