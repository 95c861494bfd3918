import typer

fs = typer.Typer(help="fs")
