"""The guide for RLHF."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlx_cli.coach.finding import Finding
from mlx_cli.coach.text import rlhf as coach
from mlx_cli.data.text.tokeniser import Tokeniser
from mlx_cli.experiments.guide import Guide, configured
from mlx_cli.experiments.guides.texts import Attends, Writes
from mlx_cli.experiments.history import History
from mlx_cli.experiments.job import Job
from mlx_cli.experiments.runs.run import Scores
from mlx_cli.experiments.texts import inspection, schooling
from mlx_cli.experiments.texts.inspection import JUDGE, KL, RULE, TunedFit
from mlx_cli.experiments.texts.schooling import TEST, VALIDATION, Schooling
from mlx_cli.render.drawings.passages import visible
from mlx_cli.render.views import Bars, Chart, Passage, Series, View
from mlx_cli.words import count, percent
from mlx_models.text.rlhf import RLHF

SHOWN, FAVOURITES = 3, 4


class Finishing(Writes, Attends, Guide[Schooling]):
    recipe_type = Tokeniser
    step, unit = "revision", "sample"
    miss_is, miss_is_negated = "score", True

    def load(self, job: Job) -> Schooling:
        return schooling.load(job)

    def build(self, job: Job, recipe: Tokeniser) -> RLHF:
        return configured(RLHF, job)

    def rehearsals(self, job: Job, material: Schooling) -> Iterator[Schooling]:
        yield replace(material, stream=VALIDATION)

    def real_exam(self, rehearsal: Schooling) -> Schooling:
        return replace(rehearsal, stream=TEST)

    def everything(self, job: Job, material: Schooling) -> Schooling:
        return material  # Fresh samples never run out, so nothing was held back.

    def judge(self, fit: TunedFit) -> Scores:
        return inspection.scores(fit)

    def miss(self, fit: TunedFit) -> float:
        """With no rule to ask, the judge's word alone would hand every sweep to a cheat."""
        marks: Any = fit.scores.metrics
        return float(-marks[RULE] if RULE in marks else coach.USUAL * marks[KL] - marks[JUDGE])

    def headline(self, fit: TunedFit) -> str:
        return coach.headline(fit)

    def findings(self, fit: TunedFit) -> list[Finding]:
        return coach.findings(fit)

    def learned(self, fit: TunedFit) -> list[str]:
        about = self.details(fit)
        said = f"The judge learned from {count(about['pairs'], 'pair')}"
        if np.isnan(about["judge_agreement"]):
            return [f"{said}."]
        return [f"{said}; it picks the winner of {percent(about['judge_agreement'])} of new ones."]

    def details(self, fit: TunedFit) -> dict[str, Any]:
        ready = fit.material
        about = {"rule": ready.rule, "pairs": len(ready.preferences.ys)}
        return about | {"judge_agreement": fit.once(inspection.agreement)}

    def chosen(self, fit: TunedFit) -> dict[str, Any]:
        return {"rule": fit.material.rule, "pairs": len(fit.material.preferences.ys)}

    def quotes_its_data(self, fit: TunedFit) -> bool:
        return fit.material.pupil.is_private

    def views(self, fit: TunedFit) -> list[View]:
        if fit.moment.stop == "diverged":
            return super().views(fit)
        ready, pupil = fit.material, fit.material.pupil
        before, after = (
            "\n".join(f"• {pupil.line(text)}" for text in pupil.texts(ready.stream, SHOWN, each))
            for each in (None, fit.model.reader(fit.weights))
        )
        samples = Passage("Before tuning", before), Passage("After tuning", after)
        return [_progress(fit.history), *samples, _favourites(ready)]


def _progress(history: History) -> Chart:
    """A cheat's score from the judge would dwarf the rule's, so each has its own scale."""
    series = []
    for group, (name, who) in enumerate({"judge": "the judge", "truth": "the rule"}.items()):
        if name in history.measures:
            steps, scores = history.curve(name)
            series.append(Series(f"by {who}", steps, scores / max(scores.max(), 1), group=group))
    scale = "each on its own scale" if len(series) > 1 else ""
    return Chart("The score of what it writes", "revision", scale, series)


def _favourites(ready: Schooling) -> Bars:
    points = ready.data.points
    best = np.argsort(-points, kind="stable")[:FAVOURITES]
    names = [visible(ready.recipe.pieces[token]) for token in best]
    captions = [f"{each:.2f}" for each in points[best]]
    return Bars("The tokens that the judge gives most points", names, points[best], captions)
