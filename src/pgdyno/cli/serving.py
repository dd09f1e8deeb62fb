"""The command that runs the dashboard."""

from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import complain
from pgdyno.errors import PgdynoError

app = typer.Typer()
LOOPBACK = "127.0.0.1"


@app.command()
def serve(port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8432) -> None:
    """Run the dashboard, for this machine only."""
    from waitress.server import create_server

    from pgdyno_web import create_app

    try:
        server = create_server(create_app(paths.home()), host=LOOPBACK, port=port)
    except OSError as error:
        raise PgdynoError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port") from None
    complain(f"The dashboard is at http://{LOOPBACK}:{getattr(server, 'effective_port', port)}/")
    server.run()
