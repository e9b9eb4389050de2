import click


@click.command()
def report() -> None:
    """Being written."""
