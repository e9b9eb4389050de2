"""Make an encoder smaller by cutting out the neurons that do least."""

import numpy as np
from jaxtyping import Float

from mlx_models.contract import Weights

RIDGE = 0.05  # Keeps the neurons that stay from fitting accidents of the sample.


def pruned(
    weights: Weights, layer: str, fired: Float[np.ndarray, "tokens neurons"], keep: int
) -> dict[str, np.ndarray]:
    """One layer's new weights, given how its neurons fired on a sample of text.

    A neuron matters if it varies and is listened to. Those that stay take over the work of those
    that go, as far as a weighted sum of them can imitate it.
    """
    up, down = f"{layer}/up/", f"{layer}/down/"
    outgoing, usual = weights[down + "kernel"], fired.mean(axis=0)
    order = np.argsort(-fired.std(axis=0) * np.linalg.norm(outgoing, axis=1))
    stay, go = np.sort(order[:keep]), order[keep:]
    staying, going = (fired - usual)[:, stay], (fired - usual)[:, go]
    overlaps = staying.T @ staying
    overlaps[np.diag_indices(keep)] += RIDGE * overlaps.trace() / keep
    imitation = np.linalg.solve(overlaps, staying.T @ going)
    kernel = outgoing[stay] + imitation @ outgoing[go]
    return {
        up + "kernel": weights[up + "kernel"][:, stay],
        up + "bias": weights[up + "bias"][stay],
        down + "kernel": kernel,
        down + "bias": weights[down + "bias"] + usual @ outgoing - usual[stay] @ kernel,
    }
