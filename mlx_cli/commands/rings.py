import click


@click.command()
def rings() -> None:
    """Being written."""
