"""A plane, fitted in one go, that chooses its own penalty. Lesson: overfitting."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from mlx_models.contract import Data, Report, Weights, one_shot

PASSES = 20
L2_RANGE = (1e-6, 1e9)


@dataclass(frozen=True)
class Ridge:
    def init(self, data: Data, seed: int) -> None:
        return None

    def advance(self, state: None, data: Data, steps: int) -> tuple[None, Report]:
        return state, one_shot()

    def finish(self, state: None, data: Data) -> Weights:
        xs, ys = data.train
        centre = xs.mean(axis=0)
        w, l2 = _bottom(xs - centre, ys - ys.mean())
        return {"w": w, "b": np.array(ys.mean() - centre @ w), "l2": np.array(l2)}

    def predict(
        self, weights: Weights, xs: Float[np.ndarray, "rows inputs"]
    ) -> Float[np.ndarray, " rows"]:
        return np.asarray(xs @ weights["w"] + weights["b"])


def _bottom(xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, float]:
    """The lowest point of the penalised bowl, and its penalty (MacKay's evidence rule).

    The penalty is the noise divided by the size of the weights. Inputs that foretell nothing earn
    small weights, which raise the penalty, which shrinks them further.
    """
    curves, axes = np.linalg.eigh(xs.T @ xs)
    curves, pull, l2 = curves.clip(0), axes.T @ (xs.T @ ys), 1.0
    for _ in range(PASSES):
        w = pull / (curves + l2)
        used = np.sum(curves / (curves + l2))  # How many weights are really free to move.
        noise = (ys @ ys - 2 * w @ pull + curves @ w**2) / max(len(ys) - 1 - used, 1)
        l2 = float(np.clip(noise * used / max(w @ w, 1e-30), *L2_RANGE))
    return axes @ (pull / (curves + l2)), l2
