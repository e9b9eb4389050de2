"""Ask a table model for its answers, and get them in the user's terms."""

from typing import NamedTuple, TypeAlias, cast

import numpy as np

from mlx_cli.data.prepared import Prepared
from mlx_cli.data.split import sample
from mlx_cli.data.target import Target
from mlx_cli.experiments.experiment import Fit
from mlx_models.contract import GivesProbabilities, Predicts, Weights

TableFit: TypeAlias = Fit[Prepared]
SAMPLE = 5000  # Training rows that are enough to measure the training score.


class Answers(NamedTuple):
    truth: np.ndarray
    outputs: np.ndarray  # Amounts in the user's units, or [rows, classes] probabilities.


def outputs(model: object, weights: Weights, target: Target, xs: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # A diverged model's guesses overflow.
        if target.classes:
            return np.asarray(cast(GivesProbabilities, model).probabilities(weights, xs), float)
        scaled = cast(Predicts, model).predict(weights, xs)
        return np.asarray(scaled, float) * target.scale + target.centre


def outputs_of(fit: TableFit, xs: np.ndarray) -> np.ndarray:
    return outputs(fit.model, fit.weights, target_of(fit), xs)


def target_of(fit: TableFit) -> Target:
    target = fit.material.recipe.target
    assert target is not None
    return target


def on_scored_rows(fit: TableFit) -> Answers:
    """On the held-out rows, or on the training rows when there are none."""
    ready = fit.material
    return Answers(ready.study.truth[ready.scored], outputs_of(fit, ready.scored_xs))


def on_training_rows(fit: TableFit) -> Answers:
    ready = fit.material
    if not len(ready.test):
        return fit.once(on_scored_rows)
    some = sample(len(ready.train), SAMPLE)
    return Answers(ready.study.truth[ready.train[some]], outputs_of(fit, ready.data.train.xs[some]))
