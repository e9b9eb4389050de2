"""The tutor's encoder: how `mlx train tutor` builds it, judges it and puts it to use."""

import os
from collections.abc import Iterator
from typing import Any, NoReturn

from mlx_cli.coach.finding import Finding, Rank, finding
from mlx_cli.errors import Problem
from mlx_cli.experiments.experiment import Fit
from mlx_cli.experiments.guide import Guide, configured
from mlx_cli.experiments.job import Job
from mlx_cli.experiments.runs.run import Scores
from mlx_cli.tutor import shipping, training
from mlx_cli.tutor.reader import Reader
from mlx_cli.tutor.training import Material
from mlx_cli.tutor.vocabulary import SHIPPED
from mlx_cli.words import count, number, percent
from mlx_models import metrics
from mlx_models.contract import Weights
from mlx_models.retrieval import retriever, rounding

LEVELS = ("right_lesson", "right_section")


class Tutoring(Guide[Material]):
    recipe_type = training.Recipe
    step = "round"
    unit = "question"

    def load(self, job: Job) -> Material:
        if job.settings.replace and not os.access(SHIPPED, os.W_OK):
            raise Problem(f"The weights in {SHIPPED} cannot be replaced.", "Leave out --replace.")
        return training.material()

    def build(self, job: Job, recipe: Any) -> retriever.Retriever:
        return configured(retriever.Retriever, job)

    def judge(self, fit: Fit[Material]) -> Scores:
        """The encoder alone, by the nearest passage. `mlx ask` weighs more than that."""
        tuned = _exam(rounding.restored(fit.weights), fit.material)
        before, asked = _exam(fit.material.data.pretrained, fit.material), len(fit.material.exam)
        ranges = {name: metrics.wilson(share, asked) for name, share in tuned.items()}
        baseline_is = "use the original encoder as it came"
        return Scores({**tuned}, {**before}, baseline_is, asked, True, ranges, unit=self.unit)

    def headline(self, fit: Fit[Material]) -> str:
        ended = {None: "Stopped after", "diverged": "Diverged after"}
        rounds = count(fit.moment.step, self.step)
        return f"{ended.get(fit.moment.stop, 'Pruned, and fine-tuned for')} {rounds}."

    def learned(self, fit: Fit[Material]) -> list[str]:
        size = number(sum(each.nbytes for each in fit.weights.values()) / 1e6, 3)
        neurons = count(len(fit.weights["layers/0/up/bias"]), "neuron")
        return [f"{count(len(fit.weights['words']), 'token')}, {neurons} a layer, {size} MB"]

    def findings(self, fit: Fit[Material]) -> list[Finding]:
        tuned, before = (each[LEVELS[0]] or 0 for each in (fit.scores.metrics, fit.scores.baseline))
        shares = {"tuned": percent(tuned), "before": percent(before)}
        if tuned > before:
            return [finding("fine-tuned", "transfer-learning/tutor", Rank.STORY, **shares)]
        code = "diverged" if fit.moment.stop == "diverged" else "no-better-than-baseline"
        usual = Job.of(fit.job.entry.name)
        passage = "transfer-learning/tutor-no-better"
        return [finding(code, passage, Rank.FAILED, attempt=usual, **shares)]

    def deliver(self, fit: Fit[Material]) -> list[str]:
        if not fit.job.settings.replace:
            return ["mlx ask keeps its own weights, unless you train with --replace."]
        if fit.moment.stop != "finished" or fit.once(self.findings)[0].rank == Rank.FAILED:
            return ["mlx ask keeps its own weights, since these are unfinished or no better."]
        shipping.replace(Reader(fit.weights))
        return [f"mlx ask now uses these weights, in {SHIPPED}."]

    def miss(self, fit: Fit[Material]) -> float:
        return 1 - (fit.scores.metrics[LEVELS[0]] or 0)

    def rehearsals(self, job: Job, material: Material) -> Iterator[Material]:
        _not_swept()

    def real_exam(self, rehearsal: Material) -> Material:
        _not_swept()

    def everything(self, job: Job, material: Material) -> Material:
        _not_swept()


def _not_swept() -> NoReturn:
    raise Problem("The tutor takes too long to sweep.", "Try: mlx train tutor")


def _exam(weights: Weights, material: Material) -> dict[str, float]:
    data = material.data
    passages = data.homes.shape[1]
    arrows = retriever.arrows(weights, data.look_up, [*data.texts[:passages], *material.exam])
    nearest = (arrows[passages:] @ arrows[:passages].T).argmax(axis=1)
    is_right = data.homes[:, nearest] == data.homes[:, material.exam_answers]
    return {name: float(each.mean()) for name, each in zip(LEVELS, is_right)}
