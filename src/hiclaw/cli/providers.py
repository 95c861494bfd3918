import typer

provider = typer.Typer(help="provider")
model = typer.Typer(help="model")
