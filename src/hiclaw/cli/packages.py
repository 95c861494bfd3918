import typer

export = typer.Typer(help="export")
template = typer.Typer(help="template")
