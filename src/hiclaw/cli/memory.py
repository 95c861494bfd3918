import typer

memory = typer.Typer(help="memory")
