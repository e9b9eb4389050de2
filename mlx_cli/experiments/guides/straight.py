"""What the guides of straight-boundary classifiers share."""

from abc import ABC

from mlx_cli.coach.finding import Finding, Rank, finding
from mlx_cli.coach.tables import votes
from mlx_cli.experiments.guides.tables import PredictorGuide
from mlx_cli.experiments.job import Job
from mlx_cli.experiments.tables.outputs import TableFit
from mlx_cli.words import percent


class StraightGuide(PredictorGuide, ABC):
    def richer(self, fit: TableFit) -> Job | None:
        return votes.bent(fit)

    def too_straight(self, fit: TableFit) -> list[Finding]:
        """A warning, if a boundary that curves has been tried and does far better."""
        if not votes.does_far_better(fit, votes.bent(fit)):
            return []
        wrong = percent(1 - (fit.scores.training["accuracy"] or 0))
        passage = "svm/too-straight"
        return [finding("underfit", passage, Rank.WARNING, attempt=votes.bent(fit), wrong=wrong)]
