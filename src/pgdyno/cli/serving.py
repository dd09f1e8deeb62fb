"""The command that runs the dashboard."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pgdyno import paths
from pgdyno.cli.output import complain
from pgdyno.errors import PgdynoError

app = typer.Typer()
THREADS = 8
CONNECTIONS = 500


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8432,
    host: Annotated[str, typer.Option(help="The IP address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that people reach it by; repeat for more.")
    ] = None,
    inventory: Annotated[
        list[Path] | None,
        typer.Option("--inventory", "-i", help="An inventory to launch on; repeat for more. Default: this machine."),
    ] = None,
    offer: Annotated[
        list[str] | None,
        typer.Option(help="A folder, file, address or configure flag that requests may name; repeat for more."),
    ] = None,
    production: Annotated[
        list[Path] | None,
        typer.Option(metavar="INVENTORY", help="Servers that it may apply advice to; repeat for more. Default: none."),
    ] = None,
) -> None:
    """Run the dashboard and its API. PGDYNO_TOKEN sets the token; without it one is generated."""
    from waitress.server import create_server

    from pgdyno.execution.allowlist import make_allowlist
    from pgdyno.importing.unpacking import MAX_UPLOAD_BYTES
    from pgdyno_web import access, create_app, warm_up

    home = paths.home()
    rules = access.rules_for(home, host, allow_host or [])
    dashboard = create_app(home, rules, make_allowlist(inventory or [], offer or [], production or []))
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
    if rules.token_file:
        complain(f"The token is kept in {rules.token_file}. Sign in at {address}sign-in#token={rules.token}")
    if rules.is_shared:
        complain("The token travels unencrypted, unless a proxy in front adds TLS.")
    server.run()
