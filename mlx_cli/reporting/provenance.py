"""Where a run came from: its data, the choices made about that, and how to make it again."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from mlx_cli.data.features import Input
from mlx_cli.data.target import Target
from mlx_cli.experiments.run import Run
from mlx_cli.records import restore
from mlx_cli.render.run import when
from mlx_cli.render.views import Grid
from mlx_cli.reporting.discretion import CROWD, Discretion, file_name
from mlx_cli.words import count, listing, number, percent

MOST_COLUMNS = 40
_HINTS = re.compile(r" \(--[^)]*\)|[;.] --use COLUMN [^.]*")  # Advice for whoever has mlx.


def choices(careful: Discretion, target: Target | None, kept: dict[str, Any]) -> list[str]:
    """`kept` is what the run stores row by row. Old runs and imported ones have no notes there."""
    run = careful.run
    noted = json.loads(kept["notes"].tobytes()) if "notes" in kept else []
    notes = [note for note in noted if not note.startswith(("Predicting", "The positive class"))]
    if (ids := run.recipe.get("ids")) and not noted:
        notes.append(f"Read as ids, and not as things to learn from: {listing(ids, 8)}.")
    if dropped := run.given.get("drop"):
        notes.append(f"Left out on request: {listing(dropped, 8)}.")
    own = careful.notes([note for note in notes if note in noted])
    own += [note for note in notes if note not in noted]
    said = [f"The data is {run.origin.name}: {run.origin.summary}.", *_aim(careful, target)]
    return [*said, *_exam(run), *(_HINTS.sub("", note) for note in own)]


def _aim(careful: Discretion, target: Target | None) -> list[str]:
    if target is None:
        return []
    if not target.classes:
        return [f"The answer to learn was {target.name}, an amount."]
    pairs = sorted(zip(target.shares, target.classes), key=lambda pair: -pair[0])
    named = [f"{name} ({percent(share)})" for share, name in pairs if careful.can_name(share)]
    rare = [f"{len(pairs) - len(named)} too rare to name"] * (len(named) < len(pairs))
    said = [f"The training examples' classes were {listing(named + rare, 12)}."]
    if target.positive is not None:
        yes, bar = target.classes[target.positive], percent(target.threshold)
        said.append(f"The model says {yes} when it puts the chance of that at {bar} or more.")
    return said


def _exam(run: Run) -> list[str]:
    if not run.scores.held_out:
        return ["Nothing was held out for a test, so the scores flatter the model."]
    said = []
    if column := run.given.get("split_time"):
        said.append(f"The latest rows by {column} were held out, so it was tested on the future.")
    if column := run.given.get("split_group"):
        said.append(f"Rows that share a {column} were kept on one side of the test.")
    if run.refitted:
        said.append("Once it had been scored, the model was trained again on all of the rows.")
    return said


def columns(careful: Discretion) -> Grid | None:
    if careful.run.job.entry.input != "table":
        return None
    inputs = restore(list[Input], careful.run.recipe["inputs"])
    rows = [
        [each.name, each.format.kind, _usual(careful, each), percent(each.missing_rate)]
        for each in inputs[:MOST_COLUMNS]
    ]
    title = "The columns that it learned from"
    title += f": the first {MOST_COLUMNS} of {len(inputs):,}" * (len(inputs) > MOST_COLUMNS)
    return Grid(title, ["column", "kind", "what it holds", "missing"], rows)


def _usual(careful: Discretion, column: Input) -> str:
    if column.labels:
        share, name = next(((s, n) for s, n in zip(column.shares, column.labels) if n), (0, ""))
        commonest = f"; most often {name} ({percent(share)})" * careful.can_name(share)
        return count(sum(map(bool, column.labels)), "label") + commonest
    if careful.with_rows:
        return f"from {_between(column, 0, 7)}"
    # The ends are single rows' values, and the quarters are safe only once they are blurred.
    enough = careful.learned_from * (1 - column.missing_rate) >= 4 * CROWD
    return f"middle half about {_between(column, 5, 2)}" if enough else "too few rows to say"


def _between(column: Input, inward: int, digits: int) -> str:
    ends = column.quantiles[inward], column.quantiles[-1 - inward]
    if column.format.kind == "date":
        spelled = [str(np.datetime64(int(end), "D"))[: 7 if inward else None] for end in ends]
    else:
        spelled = [number(end, digits) for end in ends]
    return " to ".join(dict.fromkeys(spelled))


def command(run: Run) -> str:
    """With the data's bare name, and with the seed even if that was the usual one."""
    job = run.job
    if "data" in job.given:
        job = replace(job, given=job.given | {"data": file_name(run)})
    return job.command("train", *["--seed", str(job.settings.seed)] * ("seed" not in job.given))


def facts(run: Run) -> list[tuple[str, str]]:
    built_in = run.origin.path is None and run.job.data in run.job.entry.sets
    unhashed = "none: the data is built into mlx" if built_in else "not recorded"
    return [
        ("Model", f"{run.model}: {run.job.entry.summary}"),
        ("Trained", f"{when(run)}, on the {run.device.upper()}"),
        ("Seed", str(run.job.settings.seed)),
        ("Data hash", run.origin.digest or unhashed),
        ("Versions", ", ".join(f"{name} {each}" for name, each in run.versions.items())),
    ]
