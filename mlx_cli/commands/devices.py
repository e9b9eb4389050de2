import click


@click.command()
def devices() -> None:
    """Being written."""
