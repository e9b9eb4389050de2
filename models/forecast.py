"""Any model of tables as a forecaster. Lesson: forecasting.

It learns the next change from the lags. To look further, it takes its own guess for the truth,
and guesses again.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from mlx_models.contract import Data, Examples, Weights
from mlx_models.lags import Lags

TINY = 1e-6  # An input that varies by less than this, in strides, is constant.
WILDEST = 1.5  # No guessed change is more than this many times the largest that was seen.


class Past(NamedTuple):
    """Evenly spaced values. A gap holds the value before it."""

    values: Float[np.ndarray, " steps"]
    real: np.ndarray  # False where a gap was filled.
    first: int = 0  # The first value's place in the calendar.

    def until(self, end: int) -> "Past":
        return Past(self.values[:end], self.real[:end], self.first)

    @property
    def truth(self) -> np.ndarray:
        return np.where(self.real, self.values, np.nan)


class Scaling(NamedTuple):
    floor: Any  # Above zero if it works in logarithms, which take any lower value to be this.
    stride: Any  # The size of an ordinary change.
    leap: Any = np.inf  # The largest change that it will guess, in strides.
    centre: Any = 0.0  # Of each input.
    spread: Any = 1.0

    def inward(self, values: np.ndarray) -> np.ndarray:
        plain = np.log(np.maximum(values, self.floor)) if self.floor else values
        return np.asarray(plain / self.stride)

    def outward(self, scaled: np.ndarray) -> np.ndarray:
        plain = scaled * self.stride
        return np.asarray(np.exp(np.minimum(plain, 300)) if self.floor else plain)


@dataclass(frozen=True)
class Forecaster:
    learner: Any  # A model of tables.
    lags: Lags
    scaling: Scaling
    learned: Weights

    @classmethod
    def taught(cls, learner: Any, past: Past, lags: Lags, seed: int) -> "Forecaster":
        """All that it knows, down to its scaling, comes from `past`."""
        scaling = _scaling(past.values)
        xs, ys = _examples(past, lags, scaling)
        spread = xs.std(axis=0)
        scaling = scaling._replace(
            leap=WILDEST * np.abs(ys).max(),
            centre=xs.mean(axis=0),
            spread=np.where(spread > TINY, spread, np.inf),
        )
        rows = Examples((xs - scaling.centre) / scaling.spread, ys)
        return cls(learner, lags, scaling, _learn(learner, Data(rows), seed))

    def forecast(
        self, past: Past, origins: Int[np.ndarray, " origins"], ahead: int
    ) -> Float[np.ndarray, "origins ahead"]:
        """For each origin, the values from there on, knowing only those before it."""
        reach = self.lags.reach
        known = self.lags.pasts(self.scaling.inward(past.values))[origins - reach]
        paths = np.pad(known, [(0, 0), (0, ahead)])
        for step in range(ahead):
            xs = self.lags.inputs(paths[:, step : step + reach], past.first + origins + step)
            paths[:, reach + step] = paths[:, reach + step - 1] + self._change(xs)
        return self.scaling.outward(paths[:, reach:])

    def reliance(self, past: Past) -> dict[str, float]:
        """How far its guesses move, in strides, when each group of inputs is made ordinary."""
        xs = _examples(past, self.lags, self.scaling).xs[-2000:]
        groups = self.lags.groups(np.zeros((1, self.lags.reach)), np.zeros(1, int))
        owners = np.repeat(list(groups), [len(each) for each in groups.values()])
        guesses = self._change(xs)
        without = {name: np.where(owners == name, self.scaling.centre, xs) for name in owners}
        return {str(n): float(np.abs(self._change(v) - guesses).mean()) for n, v in without.items()}

    def _change(self, xs: np.ndarray) -> np.ndarray:
        scaling = self.scaling
        guesses = self.learner.predict(self.learned, (xs - scaling.centre) / scaling.spread)
        return np.asarray(np.clip(guesses, -scaling.leap, scaling.leap))

    @property
    def weights(self) -> Weights:
        parts = {"lags": self.lags._asdict(), "scaling": self.scaling._asdict()}
        own = {f"{part}/{n}": np.asarray(v) for part in parts for n, v in parts[part].items()}
        return {**self.learned, **own}

    @classmethod
    def of(cls, learner: Any, weights: Weights) -> "Forecaster":
        lags = Lags(*(weights[f"lags/{name}"] for name in Lags._fields))
        scaling = Scaling(*(weights[f"scaling/{name}"] for name in Scaling._fields))
        others = ("lags/", "scaling/", "band/")
        learned = {name: each for name, each in weights.items() if not name.startswith(others)}
        return cls(learner, lags, scaling, learned)


def _examples(past: Past, lags: Lags, scaling: Scaling) -> Examples:
    """A filled gap is no answer to learn from, unless the series has no others yet."""
    scaled, reach = scaling.inward(past.values), lags.reach
    xs = lags.inputs(lags.pasts(scaled)[:-1], past.first + np.arange(reach, len(scaled)))
    kept = past.real[reach:] if past.real[reach:].sum() > 1 else slice(None)
    return Examples(xs[kept], np.diff(scaled)[reach - 1 :][kept])


def _scaling(values: np.ndarray) -> Scaling:
    floor = 10 ** np.floor(np.log10(values.min()) - 1) if _moves_by_shares(values) else 0.0
    changes = np.diff(Scaling(floor, 1.0).inward(values))
    return Scaling(floor, np.sqrt(np.mean(changes**2)) or 1.0)


def _moves_by_shares(values: np.ndarray) -> bool:
    """Whether swings grow with the level, so that percentages are steadier than amounts."""
    if values.min() <= 0:
        return False
    logs = np.log(values)
    in_shares = np.diff(logs).std() * np.exp(logs[1:].mean())
    return bool(np.diff(values).std() > in_shares * np.exp(3 / len(values)))  # 20 times likelier.


def _learn(learner: Any, data: Data, seed: int) -> Weights:
    state, stop = learner.init(data, seed), None
    while not stop:
        state, report = learner.advance(state, data, 10_000)
        stop = report.stop
    weights: Weights = learner.finish(state, data)
    return weights
