import click


@click.command()
def drift() -> None:
    """Being written."""
