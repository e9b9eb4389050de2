"""Score predictions beside a baseline that looks at no input, and say how sure each score is."""

import numpy as np

from mlx_cli.data.target import Target
from mlx_cli.experiments.runs.run import Scores
from mlx_cli.records import plain
from mlx_models import metrics

DRAWS, MOST_DRAWN = 200, 2000
FEWEST_DRAWN = 8  # From fewer rows, a bootstrap would claim to know more than it does.


def score(target: Target, truth: np.ndarray, outputs: np.ndarray, held_out: bool) -> Scores:
    """`outputs` are amounts in the user's units, or a probability for each class."""
    own = measure(target, truth, outputs)
    return Scores(
        metrics=own,
        baseline=measure(target, truth, baseline(target, len(truth)), by_threshold=False),
        baseline_is=f"always say {target.classes[int(np.argmax(target.shares))]}"
        if target.classes
        else "always guess the average",
        rows=len(truth),
        held_out=held_out,
        ranges=_ranges(target, truth, outputs, own) if held_out else {},
    )


def baseline(target: Target, rows: int) -> np.ndarray:
    return np.tile(target.shares, (rows, 1)) if target.classes else np.full(rows, target.mean)


def measure(
    target: Target, truth: np.ndarray, outputs: np.ndarray, by_threshold: bool = True
) -> dict[str, float | None]:
    measures = _measures(target, truth, outputs, np.ones((1, len(truth))), by_threshold)
    return {name: plain(values[0]) for name, values in measures.items()}


def row_losses(target: Target, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each row's log loss or squared error: what models are chosen by."""
    return metrics.surprise(truth, outputs) if target.classes else (outputs - truth) ** 2


def likely_range(parts: np.ndarray, wholes: np.ndarray | None = None) -> list[float]:
    """A 95% range for a score up to 1: the mean of `parts`, or their share of `wholes`."""
    wholes = np.ones(len(parts)) if wholes is None else wholes
    total = max(float(wholes.sum()), 1e-30)
    middle = float(parts.sum()) / total
    reach = 2 * float(np.linalg.norm(parts - middle * wholes)) / total
    return [middle - reach, min(middle + reach, 1.0)] if len(parts) > 2 and reach > 1e-5 else []


def _measures(
    target: Target,
    truth: np.ndarray,
    outputs: np.ndarray,
    counts: np.ndarray,
    by_threshold: bool = True,
) -> metrics.Measures:
    with np.errstate(all="ignore"):  # A diverged model's guesses overflow.
        if not target.classes:
            return metrics.for_amounts(truth, outputs, counts)
        chosen = target.decide(outputs) if by_threshold else outputs.argmax(axis=1)
        # A class that training never saw is given no chance, and so counts as a mistake.
        outputs = np.pad(outputs, [(0, 0), (0, 1)]) if truth.max() >= outputs.shape[1] else outputs
        return metrics.for_classes(truth, chosen, outputs, target.positive, counts)


def _ranges(
    target: Target, truth: np.ndarray, outputs: np.ndarray, own: dict[str, float | None]
) -> dict[str, list[float]]:
    """Score many lucky dips from the same rows. Past a few thousand, a sample is enough."""
    if len(truth) < FEWEST_DRAWN:
        return _exact_ranges(target, truth, outputs, own)
    random, size = np.random.default_rng(0), min(len(truth), MOST_DRAWN)
    rows = random.choice(len(truth), size, replace=False)
    picks = random.integers(size, size=(DRAWS, size)) + size * np.arange(DRAWS)[:, None]
    counts = np.bincount(picks.ravel(), minlength=DRAWS * size).reshape(DRAWS, size) * 1.0
    sample, shrink = measure(target, truth[rows], outputs[rows]), np.sqrt(size / len(truth))
    ranges = {}
    for name, draws in _measures(target, truth[rows], outputs[rows], counts).items():
        value, middle, draws = own[name], sample[name], np.sort(draws[np.isfinite(draws)])
        if value is not None and middle is not None and len(draws) > DRAWS / 2:
            ends = draws[[len(draws) // 40, -1 - len(draws) // 40]]
            if ends[0] < ends[1]:  # Flawless rows leave a bootstrap nothing to go on.
                ranges[name] = (value + (ends - middle) * shrink).tolist()
    return ranges | _exact_ranges(target, truth, outputs, own)


def _exact_ranges(
    target: Target, truth: np.ndarray, outputs: np.ndarray, own: dict[str, float | None]
) -> dict[str, list[float]]:
    return {
        name: metrics.wilson(share, total)
        for name, total in _totals(target, truth, outputs).items()
        if total and (share := own[name]) is not None
    }


def _totals(target: Target, truth: np.ndarray, outputs: np.ndarray) -> dict[str, int]:
    """For the scores that are simple shares: how many rows each is a share of."""
    if target.positive is None:
        return {"accuracy": len(truth)} if target.classes else {}
    called, real = target.decide(outputs) == target.positive, truth == target.positive
    return {"accuracy": len(truth), "precision": int(called.sum()), "recall": int(real.sum())}
