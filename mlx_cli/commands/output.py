"""`--output FILE|-`: write a table as CSV, and never over the user's data."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mlx_cli import home
from mlx_cli.errors import Problem
from mlx_cli.words import harmless

if TYPE_CHECKING:
    from mlx_cli.render.predictions import Columns


def check_output(output: str | None, inputs: list[str], as_json: bool) -> None:
    if output == "-" and as_json:
        raise click.UsageError("--json and --output - cannot both have standard output.")
    if output and output != "-" and Path(output).is_file():
        for each in filter(os.path.isfile, map(home.located, inputs)):
            if Path(output).samefile(each):
                raise Problem(
                    f"That would overwrite your data in {output}.", "Choose another --output."
                )
    if output and Path(output).suffix.lower() in (".xlsx", ".xls", ".parquet", ".jsonl", ".json"):
        raise Problem("--output writes CSV.", "Give --output a name that ends in .csv.")


def write_output(columns: "Columns", output: str) -> None:
    from mlx_cli.data.writing import write_csv

    write_csv(columns, content := io.BytesIO())
    if output != "-":
        with home.whole(Path(output)) as draft:
            draft.write_bytes(content.getvalue())
    elif sys.stdout.isatty():
        sys.stdout.write(harmless(content.getvalue().decode()))
    else:
        sys.stdout.buffer.write(content.getvalue())
