import typer

service = typer.Typer(help="service")
