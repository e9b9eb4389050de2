"""A row of the benchmark is plain data: a command line, and what to hold it against.

A line's first word says who runs it:

    mlx ...      the mlx that is being timed
    python ...   that mlx's own Python
    part ...     timing/parts.py, in that Python
    peer ...     a script of peers/, in the peers' Python

It names its files by where they come from:

    made/KIND-SIZE.csv    made up by inputs.py
    data/NAME, fashion    real, from --data and --fashion
    tenth/...             the first tenth of a real one
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Peer:
    """The last line that it prints is its score, after its own seconds if the row is `inner`."""

    name: str
    line: str
    target: float | None = None  # The share of its time to reach.
    slow: bool = False  # It is timed once, and that figure serves for as long as the results do.
    scored: bool = True


@dataclass(frozen=True)
class Row:
    line: str
    size: str = ""
    peers: tuple[Peer, ...] = ()
    name: str = ""  # For a line that does not speak for itself.
    before: tuple[str, ...] = ()  # Lines that make the runs it needs, off the clock.
    typed: str = ""  # Its standard input.
    inner: bool = False  # Both sides time one part of their work, and print the seconds.
    measure: str = ""  # The score to show, if not the model's main one.
    reach: tuple[float | None, float | None] | None = None  # The least or the most to score.
    through: Literal["shell", "paint", "lab", "keys", "http"] = "shell"

    @property
    def job(self):
        """Unless it has a name, its line without the files."""
        words = self.line.split()[1:]
        pairs = zip(["", *words], words)
        kept = [word for before, word in pairs if not {before, word} & {"--data", "--target"}]
        return self.name or " ".join(word for word in kept if not word.startswith("made/"))

    @property
    def title(self):
        return ", ".join(filter(None, [self.job, self.size]))

    @property
    def lines(self):
        return [*self.before, self.line, *(peer.line for peer in self.peers)]

    @property
    def keeps_a_run(self):
        return self.line.startswith(("mlx train", "mlx compare", "mlx sweep"))
