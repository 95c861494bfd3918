"""The hiclaw command. It imports no server code until `up` or `demo`."""

import typer

from hiclaw.cli import serving

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serving.up)
app.command()(serving.demo)


def main() -> None:
    app()
