"""What the guides of all players share, whether they play in a world or on a board."""

from abc import ABC
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from mlx_cli.errors import BadSetting
from mlx_cli.experiments.guide import Guide
from mlx_cli.experiments.job import Job
from mlx_models.worlds.games import TEST, VALIDATION

if TYPE_CHECKING:
    from mlx_cli.data.worlds.arena import Arena
    from mlx_cli.experiments.games.matches import Match

Games = TypeVar("Games", "Arena", "Match")
MOST_LAYERS = 6


class PlayerGuide(Guide[Games], ABC):
    """Its exams are fresh games, each kind with its own stream of luck."""

    step, unit = "round", "game"
    miss_is, miss_is_negated = "return", True

    def rehearsals(self, job: Job, material: Games) -> Iterator[Games]:
        yield replace(material, stream=VALIDATION)

    def real_exam(self, rehearsal: Games) -> Games:
        return replace(rehearsal, stream=TEST)

    def everything(self, job: Job, material: Games) -> Games:
        return material  # Fresh games never run out, so nothing was ever held back.


def check_layers(job: Job) -> None:
    if (depth := len(job.settings.layers)) > MOST_LAYERS:
        raise BadSetting(f"--layers lists {depth} layers; the most is {MOST_LAYERS}.")
