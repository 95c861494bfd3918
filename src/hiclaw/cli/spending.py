import typer

usage = typer.Typer(help="usage")
budget = typer.Typer(help="budget")
