"""Why a run predicts what it does: SHAP values, in the user's columns. Lesson: explainability."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from mlx_cli.data import background
from mlx_cli.data.split import sample
from mlx_cli.data.table import Table
from mlx_cli.data.target import class_number
from mlx_cli.errors import Problem
from mlx_cli.experiments.tables.predictor import Predictor, scored_table
from mlx_cli.words import count
from mlx_models import shapley
from mlx_models.contract import Contributes, Shares

OVERALL_ROWS = 300
GUESSES = 120_000  # Predictions that sampling may ask for, to make an overall picture.
Scale = Literal["value", "log-odds", "probability"]
Method = Literal["exact", "combined", "sampled"]


@dataclass(frozen=True)
class Account:
    """One row's prediction, itemised."""

    row: int
    chosen: int | None  # The class that is explained.
    start: float
    parts: np.ndarray  # One for each of the recipe's columns.
    output: np.ndarray  # The run's own answer: an amount, or each class's probability.

    @property
    def end(self) -> float:
        return float(self.start + self.parts.sum())


@dataclass(frozen=True)
class Explainer:
    predictor: Predictor
    chosen: int | None  # Without one, each row is explained for the class that it is given.

    @classmethod
    def of(cls, predictor: Predictor, label: str | None = None) -> "Explainer":
        target = predictor.target
        if label is None:
            return cls(predictor, target.positive)
        if not target.classes:
            raise Problem(f"{target.name} is a quantity, with no classes.", "Leave out --class.")
        return cls(predictor, class_number(target.classes, label))

    @property
    def scale(self) -> Scale:
        if not self.predictor.target.classes:
            return "value"
        return "probability" if self._probe and self._probe.unit == "votes" else "log-odds"

    @property
    def method(self) -> Method:
        """Combined: exact for each class's own score, which the classes then compete with."""
        if not (shares := self._probe):
            return "sampled"
        balanced = shares.unit == "votes" and np.allclose(shares.parts.sum(axis=2), 0)
        return "exact" if balanced or len(shares.start) <= 2 else "combined"

    def typical_rows(self) -> tuple[Table, bool]:
        """The rows on which the run was scored, or else made-up ones; and whether they are real."""
        recipe, scored = self.predictor.recipe, scored_table(self.predictor.run)
        if scored and all(each.name in scored.columns for each in recipe.inputs):
            return scored, True
        return background.ordinary_rows(recipe, OVERALL_ROWS), False

    def enough(self, table: Table) -> np.ndarray:
        """As many of the rows as an overall picture needs."""
        each = 2 * len(self._background) * (len(self.predictor.recipe.inputs) + 1)
        most = OVERALL_ROWS if self._probe else int(np.clip(GUESSES // each, 20, OVERALL_ROWS))
        return sample(table.rows, most)

    def accounts(
        self, table: Table, rows: np.ndarray, watcher: Callable[[float, str], None]
    ) -> Iterator[Account]:
        recipe, target = self.predictor.recipe, self.predictor.target
        block = int(np.clip(2**22 // (len(recipe.features) * len(target.classes) or 1), 1, 500))
        for at in range(0, len(rows), block):
            xs = recipe.encode(table.columns, rows[at : at + block])
            outputs, shares = self.predictor.outputs(xs), self._shares(xs)
            for place, (x, output) in enumerate(zip(xs, outputs)):
                watcher((at + place) / len(rows), count(at + place, "row"))
                chosen = self.chosen
                if chosen is None and target.classes:
                    chosen = int(target.decide(output[None])[0])
                found = self._exact(shares, place, chosen) if shares else self._sampled(x, chosen)
                yield Account(int(rows[at + place]), chosen, *found, output)

    def _exact(self, shares: Shares, row: int, chosen: int | None) -> tuple[float, np.ndarray]:
        target = self.predictor.target
        if chosen is None:
            start = float(shares.start[0] * target.scale + target.centre)
            parts = shares.parts[row, :, 0] * target.scale
        else:
            start, parts = shapley.for_class(shares, row, chosen)
        return start, np.bincount(self._owners, parts)

    def _sampled(self, x: np.ndarray, chosen: int | None) -> tuple[float, np.ndarray]:
        return shapley.by_sampling(partial(self._level, chosen), x, self._background, self._owners)

    def _level(self, chosen: int | None, xs: np.ndarray) -> np.ndarray:
        outputs = self.predictor.outputs(xs)
        if chosen is None:
            return outputs
        # The others are added up, since 1 - p loses its digits as p nears 1.
        sides = outputs[:, chosen], np.delete(outputs, chosen, axis=1).sum(axis=1)
        return np.asarray(np.subtract(*np.log(np.maximum(sides, np.finfo(float).tiny))))

    def _shares(self, xs: np.ndarray) -> Shares | None:
        predictor = self.predictor
        if not isinstance(predictor.model, Contributes):
            return None
        usual = background.centred(predictor.recipe, self._background)
        with predictor.place.entered():
            return predictor.model.contributions(predictor.weights, xs, usual)

    @cached_property
    def _probe(self) -> Shares | None:
        return self._shares(self._background[:2])

    @cached_property
    def _background(self) -> np.ndarray:
        """Sampling takes time for each of these and each column, so a wide table gets fewer."""
        recipe = self.predictor.recipe
        rows = int(np.clip(2000 // len(recipe.inputs), 20, 100))
        return recipe.encode(background.ordinary_rows(recipe, rows).columns, np.arange(rows))

    @cached_property
    def _owners(self) -> np.ndarray:
        sizes = [span.stop - span.start for span in self.predictor.recipe.spans]
        return np.repeat(np.arange(len(sizes)), sizes)
