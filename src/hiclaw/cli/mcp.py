import typer

mcp = typer.Typer(help="mcp")
