"""A stored run, woken up to be used. It needs none of the files that it learned from."""

from dataclasses import dataclass
from typing import Any, Self

from mlx_cli.errors import Problem
from mlx_cli.experiments.runs import store, tensors
from mlx_cli.experiments.runs.run import Run
from mlx_cli.hardware import devices
from mlx_cli.records import T, restore
from mlx_models.contract import Weights


@dataclass(frozen=True)
class Trained:
    run: Run
    recipe: Any
    guide: Any
    model: Any
    weights: Weights
    place: devices.Place
    notes: list[str]

    @classmethod
    def of(cls, run: Run, place: devices.Place | None = None) -> Self:
        """Without a `place` it takes the CPU, and then no accelerator can be woken later."""
        notes, job = caveats(run), run.job
        place, guide = place or devices.choose(job.entry), job.entry.load_guide()
        recipe: Any = recipe_of(run, guide.recipe_type)
        model = guide.build(job, recipe)
        return cls(run, recipe, guide, model, tensors.weights(run), place, notes)

    def able(self, ability: Any, command: str) -> Any:
        """Its guide, if that has one of the `abilities`. Every command refuses here."""
        if isinstance(self.guide, ability):
            return self.guide
        others = " or ".join(self.guide.uses(self.run, self.recipe))
        cause = (
            f"mlx {command} does not work on run {self.run.id}, whose model is {self.run.model}."
        )
        raise Problem(cause, f"Try {others or f'mlx runs show {self.run.id}'}")


def caveats(run: Run) -> list[str]:
    """What to know before using a run. One that diverged is refused."""
    if run.status == "diverged":
        cure = next(
            (f"Try: {f.attempt}" for f in run.advice if f.code == "diverged" and f.attempt), ""
        )
        raise Problem(f"Run {run.id} diverged, so its predictions would be nonsense.", cure)
    note = f"Run {run.id} was interrupted, so it had not finished learning."
    return [note] if run.status == "interrupted" else []


def recipe_of(run: Run, record: type[T]) -> T:
    try:
        return restore(record, run.recipe)
    except ValueError as error:
        raise store.damaged(run.id, store.RECORD) from error
