"""Can any straight boundary sort these rows without a mistake? Lesson: perceptron.

A perceptron that has not settled may only need longer. Linear programming gives a proof.
"""

import numpy as np
from scipy.optimize import linprog

from mlx_models.contract import Examples

ROOM = 400_000  # The most numbers in the puzzle that is put to the solver.
SOLVED, IMPOSSIBLE = 0, 2


def is_separable(examples: Examples) -> bool | None:
    """None when it would take too long to find out."""
    present, ys = np.unique(examples.ys, return_inverse=True)
    classes, inputs = len(present), examples.xs.shape[1] + 1
    most = min(2000, ROOM // (inputs * (classes - 1) ** 2 or 1))
    if most < min(len(ys), inputs):
        return None
    some = np.random.default_rng(0).permutation(len(ys))[:most]
    xs, own = np.column_stack([examples.xs[some], np.ones(len(some))]), np.eye(classes)[ys[some]]
    # Each row makes a demand for each rival class: its own class must score at least 1 more.
    rows, rivals = np.nonzero(own == 0)
    # Only differences count, so the first class's score can stay at zero.
    leads = (own[rows] - np.eye(classes)[rivals])[:, 1:, None] * xs[rows, None, :]
    demands = leads.reshape(len(rows), -1)
    status = linprog(
        np.zeros(demands.shape[1]),
        A_ub=-demands,
        b_ub=-np.ones(len(rows)),
        bounds=(None, None),
        options={"time_limit": 2},
    ).status
    if status == IMPOSSIBLE:  # What is impossible for some of the rows is impossible for all.
        return False
    return True if status == SOLVED and len(some) == len(ys) else None
