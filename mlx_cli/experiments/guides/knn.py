"""The guide for nearest neighbours."""

import math
from typing import Any

from mlx_cli.coach.finding import Finding, Rank, finding
from mlx_cli.data.prepared import Prepared
from mlx_cli.errors import Problem
from mlx_cli.experiments.experiment import Fit
from mlx_cli.experiments.guide import Guide, configured
from mlx_cli.experiments.guides.tables import PredictorGuide
from mlx_cli.experiments.job import Job
from mlx_cli.experiments.tables.outputs import TableFit, on_scored_rows, target_of
from mlx_cli.words import count, percent
from mlx_models.classifiers.knn import Neighbours

MOST_ROWS, MOST_CELLS = 125_000, 100_000_000


class Asking(Guide[Any]):
    """What is the same for rows and for pictures."""

    def build(self, job: Job, recipe: Any) -> Neighbours:
        return configured(Neighbours, job)

    def headline(self, fit: Fit[Any]) -> str:
        rows = count(len(fit.material.train), self.unit)
        return f"Memorised {rows}. To answer, it asks the {nearest(fit)}."

    def chosen(self, fit: Fit[Any]) -> dict[str, Any]:
        return self.details(fit)

    def details(self, fit: Fit[Any]) -> dict[str, Any]:
        return {"k": _k(fit)}

    def simpler(self, fit: Fit[Any]) -> Job | None:
        """More neighbours smooth the noise away."""
        k = max(5, math.isqrt(len(fit.material.train)) // 2 | 1)
        return fit.job.but(k=k) if _k(fit) < k < len(fit.material.train) else None


class NeighboursGuide(Asking, PredictorGuide):
    def admit(self, job: Job, material: Prepared) -> None:
        rows = len(material.study.train) + len(material.study.test)
        most = min(MOST_ROWS, MOST_CELLS // len(material.recipe.features))
        if rows > most:
            raise Problem(
                f"knn measures each new row against every old one, so with these columns it takes "
                f"at most {most:,} rows, not {rows:,}.",
                "For a table this large, use boost.",
            )

    def own_findings(self, fit: TableFit) -> list[Finding]:
        k, blanks = _k(fit), {"nearest": nearest(fit)}
        if found := asks_all(fit):
            return found
        also = ["platos-forms/averages"]
        if target_of(fit).classes:
            agreed = fit.once(on_scored_rows).outputs.max(axis=1) > k / (k + 1)
            also = ["platos-forms/votes" if k > 1 else "platos-forms/copies"]
            blanks["agreed"] = percent(agreed.mean())
        sweep = None if "k" in fit.job.given or fit.job.data == "-" else fit.job.command("sweep")
        passage = "platos-forms/neighbours"
        return [
            finding(
                "neighbours", passage, Rank.STORY, also=also, columns=(), attempt=sweep, **blanks
            )
        ]

    def richer(self, fit: TableFit) -> Job | None:
        return fit.job.but(k=None) if _k(fit) > 5 else None


def asks_all(fit: Fit[Any]) -> list[Finding]:
    if _k(fit) < len(fit.material.train):
        return []
    fewer, unit = fit.job.but(k=None), fit.experiment.guide.unit
    return [finding("underfit", "platos-forms/asks-all", Rank.WARNING, attempt=fewer, unit=unit)]


def _k(fit: Fit[Any]) -> int:
    return int(fit.weights["k"])


def nearest(fit: Fit[Any]) -> str:
    return f"{_k(fit):,} nearest" if _k(fit) > 1 else "very nearest"
