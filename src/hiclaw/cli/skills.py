import typer

skill = typer.Typer(help="skill")
