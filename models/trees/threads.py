"""How many threads LightGBM may use. Its trees are the same with any number."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

ALL = 0  # To LightGBM, one for each core.
PAIR, CROWD = 100_000, 500_000  # With fewer cells, they spend longer meeting than working.
_sharing = Event()


def to_grow(cells: int) -> int:
    if _sharing.is_set() or cells <= PAIR:
        return 1
    return ALL if cells > CROWD else min(2, os.cpu_count() or 1)


def to_answer(rows: int) -> int:
    return 1 if _sharing.is_set() or rows <= 1000 else ALL


@contextmanager
def one_each() -> Iterator[None]:
    """For models that train side by side. LightGBM has one such setting for the whole program."""
    _sharing.set()
    try:
        yield
    finally:
        _sharing.clear()
