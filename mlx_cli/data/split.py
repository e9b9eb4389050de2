"""Share out the rows between training and testing, before anything is learned. Lesson: splits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mlx_cli.data.table import Column

FEWEST_TO_SPLIT = 20
TEST_SHARE, VALIDATION_SHARE = 0.2, 0.15
STIRRERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)  # Multiplying by these stirs a hash's bits.


@dataclass(frozen=True)
class Splitter:
    """Each array has an entry for every row of the table."""

    groups: np.ndarray  # Rows of one group stay on one side.
    seed: int
    classes: np.ndarray | None = None  # Each side gets its fair share of each class.
    by_time: bool = False  # The groups are moments, and the latest are held out.

    def cut(self, rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are kept, and the `share` of them that is held out."""
        places = self._places(rows)
        held = places < share
        if share and not held.any():  # Large groups can overshoot a small share.
            held = places == places.min()
        return (rows, rows[:0]) if held.all() else (rows[~held], rows[held])

    def folds(self, rows: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For cross-validation: each part is held out in turn. By time, only the past trains."""
        part = (self._places(rows) * (count + self.by_time)).astype(int)
        pairs = [
            (rows[part > turn if self.by_time else part != turn], rows[part == turn])
            for turn in range(count)
        ]
        return [(kept, held) for kept, held in pairs if len(kept) and len(held)]

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Queue the groups, a queue for each class, and give each row its place from 0 to 1."""
        group = self.groups[rows]
        sizes = np.bincount(group)
        queue_of = np.zeros(len(sizes), np.int16)
        if self.by_time:
            order = np.arange(len(sizes))[::-1]
        else:
            order = np.random.default_rng([self.seed, len(rows)]).permutation(len(sizes))
            if self.classes is not None:
                queue_of[group] = self.classes[rows]
        places = np.zeros(len(sizes))
        for queue in np.flatnonzero(np.bincount(queue_of, sizes)):
            members = order[queue_of[order] == queue]
            lengths = sizes[members]
            places[members] = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
        return places[group]


def ranks(column: Column) -> np.ndarray:
    """Number a column's values in rising order. Missing values come first."""
    values = np.nan_to_num(column.values, nan=-np.inf) if column.is_numeric else column.values
    return np.unique(values, return_inverse=True)[1]


def twins(columns: Iterable[Column], rows: int) -> np.ndarray:
    """For each row, the first row that equals it in all these columns."""
    prints = np.zeros(rows, np.uint64)
    for column in columns:
        values = np.nan_to_num(column.values + 0.0, nan=np.inf)  # One zero, and one NaN.
        prints ^= values.view(np.uint64)
        for multiplier in STIRRERS:
            prints ^= prints >> np.uint64(31)
            prints *= np.uint64(multiplier)
    if np.diff(np.sort(prints)).all():
        return np.arange(rows)
    _, firsts, places = np.unique(prints, return_index=True, return_inverse=True)
    return firsts[places]


def sample(size: int, most: int) -> np.ndarray:
    """All of `size` places, or a fair sample of them that is the same each time."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))
