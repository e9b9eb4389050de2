import sys
from pathlib import Path

import click

from mlx_cli.commands.common import output_options, run_argument
from mlx_cli.errors import BadSetting, Problem


@click.command(epilog="Try: mlx report last")
@run_argument()
@click.option(
    "--output",
    type=click.Path(allow_dash=True, readable=False),
    metavar="FILE|-",
    help="Where to write the page. [report-RUN.html]",
)
@click.option("--with-rows", is_flag=True, help="Add real rows, pictures or passages as examples.")
@output_options
def report(run: str, output: str | None, with_rows: bool, as_json: bool, quiet: bool) -> None:
    """Write a run up as one web page, for someone without mlx."""
    from mlx_cli.experiments.runs import store
    from mlx_cli.render import console
    from mlx_cli.render.palette import STRONG
    from mlx_cli.render.progress import progress
    from mlx_cli.render.text import Prose, explanation

    if output == "-" and as_json:
        raise BadSetting("The page and --json cannot both go to stdout.", "Give --output a file.")
    stored = store.load(run)
    name = next((name for name, id in store.names().items() if id == stored.id), stored.id)
    path = None if output == "-" else Path(output or f"report-{name}.html")
    with progress("Writing"):
        from mlx_cli.coach.reports import findings
        from mlx_cli.reporting import dossier, page, verdict

        _check(path, page.OPENING)
        gathered = dossier.gather(stored, with_rows)
        content = page.page(gathered, name).encode()
    _write(path, content)
    judged, found = verdict.verdict(stored), findings(gathered)
    console.note(gathered.gaps)
    if as_json:
        about = {"run": stored.id, "file": output or str(path), "bytes": len(content)}
        about |= {"with_rows": with_rows, "verdict": judged.code}
        return console.show_json(about | {"findings": [each.report() for each in found]})
    done = f"Wrote {path}, which opens in any browser." if path else "Wrote the page."
    said = Prose(f"{done} Its verdict: {judged.words.lower()}.", STRONG)
    return console.show(said, None if quiet else explanation(found), stderr=path is None)


def _check(path: Path | None, opening: str) -> None:
    """Before any work: only an earlier report, or an empty file, may be replaced."""
    if path is None:
        return
    try:
        if path.is_dir():
            raise Problem(f"{path} is a folder.", f"Name a file, such as {path / 'report.html'}")
        if not path.parent.is_dir():
            raise Problem(f"There is no folder {path.parent} to put the report in.")
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(opening)) not in (b"", opening.encode()):
                    cure = "Choose another name with --output."
                    raise Problem(f"{path} is already there, and is not a report.", cure)
    except OSError as error:
        raise Problem(f"Could not write {path}: {error.strerror}.") from error


def _write(path: Path | None, content: bytes) -> None:
    from mlx_cli import home

    if path is None:
        sys.stdout.buffer.write(content)
        return
    with home.whole(path) as draft:
        draft.write_bytes(content)
