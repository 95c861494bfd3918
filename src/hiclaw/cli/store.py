import typer

store = typer.Typer(help="store")
