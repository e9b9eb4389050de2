"""Which of a run's labels may be shown to strangers. Lesson: responsibility."""

import re

from mlx_cli.experiments.runs.run import Run

CROWD = 5  # A label that fewer rows have could point to a person.


def is_common(share: float, run: Run) -> bool:
    """Whether a crowd stands behind this share of the training rows."""
    return round(share * rows_learned_from(run)) >= CROWD


def rows_learned_from(run: Run) -> int:
    """The rows that the recipe's shares are shares of. Without a profile, it errs low."""
    if isinstance(rows := run.profile.get("rows"), int):
        return rows
    if not run.scores.held_out:
        return run.scores.rows
    sizes = re.findall(r"(?:^|, )([\d,]*\d) ", run.origin.summary)
    whole, *apart = [int(size.replace(",", "")) for size in sizes] or [0]
    # Rows that had no answer are counted in the whole, but were never learned from.
    usable = min(whole, round(run.scores.rows / (run.given.get("test") or 0.2)))
    return max(usable - sum(apart), 2)
