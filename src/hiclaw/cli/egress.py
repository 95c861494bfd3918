import typer

egress = typer.Typer(help="egress")
