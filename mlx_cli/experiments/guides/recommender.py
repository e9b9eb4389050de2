"""The guide for the recommender."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mlx_cli.coach import recommender as coach
from mlx_cli.coach.finding import Finding
from mlx_cli.data.ratings import prepared
from mlx_cli.data.ratings.log import Columns
from mlx_cli.data.ratings.prepared import PreparedRatings
from mlx_cli.data.split import sample
from mlx_cli.errors import Problem
from mlx_cli.experiments.experiment import Fit
from mlx_cli.experiments.guide import Guide, configured
from mlx_cli.experiments.job import Job
from mlx_cli.experiments.recommending import shop
from mlx_cli.experiments.recommending.exam import Exam
from mlx_cli.experiments.runs.run import Run, Scores
from mlx_cli.render.views import Grid, View
from mlx_cli.words import command, count
from mlx_models.contract import Weights
from mlx_models.ratings.factorisation import Factorisation, State
from mlx_models.ratings.recommending import Shelf, tastes_found

if TYPE_CHECKING:
    from mlx_cli.experiments.abilities import Predictions, Request, Telling
    from mlx_cli.experiments.trained import Trained

RatingsFit: TypeAlias = Fit[PreparedRatings]
BIASES_ALONE = Factorisation(factors=0, rounds=20)
MOST_NUMBERS = 10**8  # Users and items together, times factors.
REREAD = 50_000  # Training ratings that are scored, to set beside the held-out.
SHOWN, NEIGHBOURS = 4, 2


@dataclass(frozen=True)
class Recommender(Factorisation):
    """A factorisation that keeps its items' names with their numbers."""

    def finish(self, state: State, data: Any) -> Weights:
        return {**super().finish(state, data), **data.names}


class Recommending(Guide[PreparedRatings]):
    recipe_type = Columns
    step, unit = "round", "rating"
    predicts_with = ("top",)

    def load(self, job: Job) -> PreparedRatings:
        options = job.options
        seed = job.settings.seed if options.split_seed is None else options.split_seed
        return prepared.prepare(prepared.load(job.data, options), options.test, seed)

    def admit(self, job: Job, material: PreparedRatings) -> None:
        if (members := sum(material.data.shape)) * job.settings.factors > MOST_NUMBERS:
            cause = f"{members:,} users and items are too many for {job.settings.factors} factors."
            raise Problem(cause, f"Try --factors {MOST_NUMBERS // members}")

    def build(self, job: Job, recipe: Columns) -> Recommender:
        return configured(Recommender, job)

    def rehearsals(self, job: Job, material: PreparedRatings) -> Iterator[PreparedRatings]:
        yield material.rehearsal()

    def real_exam(self, rehearsal: PreparedRatings) -> PreparedRatings:
        return replace(rehearsal, held=rehearsal.test)

    def everything(self, job: Job, material: PreparedRatings) -> PreparedRatings:
        return prepared.prepare(material.log, 0, material.seed)

    def judge(self, fit: RatingsFit) -> Scores:
        ready = fit.material
        again = _exam(fit, ready.train[sample(len(ready.train), REREAD)])
        return replace(fit.once(exam).scores(ready.holds_out), training=again.measures)

    def miss(self, fit: RatingsFit) -> float:
        sat = fit.once(exam)
        return float(np.mean((sat.guesses - sat.truth) ** 2))

    def findings(self, fit: RatingsFit) -> list[Finding]:
        return coach.findings(fit, fit.once(exam))

    def learned(self, fit: RatingsFit) -> list[str]:
        told = fit.once(self.details)
        members = f"{count(told['users'], 'user')} and {count(told['items'], 'item')}"
        return [f"{members}; {told['tastes']} of {count(told['factors'], 'factor')} in use"]

    def details(self, fit: RatingsFit) -> dict[str, Any]:
        users, items = fit.material.data.shape
        tastes = len(tastes_found(fit.weights))
        return {"users": users, "items": items, "factors": fit.model.factors, "tastes": tastes}

    def views(self, fit: RatingsFit) -> list[View]:
        """Neighbours of a few much-rated items, which show at a glance whether it makes sense."""
        if not len(tastes_found(fit.weights)):
            return super().views(fit)
        shelf, name = Shelf(fit.weights), shop.items_of(fit.weights).name
        rows, near_those = list[list[str]](), set[int]()
        for item in np.argsort(-shelf.counts, kind="stable")[: 5 * SHOWN].tolist():
            if item not in near_those and len(rows) < SHOWN and shelf.counts[item]:
                near = shelf.neighbours(item, 4 * NEIGHBOURS).items.tolist()
                rows.append([name(item), "; ".join(map(name, near[:NEIGHBOURS]))])
                near_those.update(near)
        return [Grid("", ["item", "liked by the same people"], rows), *super().views(fit)]

    def private(self, fit: RatingsFit) -> dict[str, Any]:
        return shop.private(fit.material, fit.once(_users), _baseline(fit.material))

    def uses(self, run: Run, recipe: Columns) -> list[str]:
        return [command(verb, run.id) for verb in ("predict", "explain", "evaluate")]

    def predict(self, trained: "Trained", request: "Request") -> "Predictions":
        from mlx_cli.experiments.recommending.answers import predict

        return predict(shop.Shop(trained), request)

    def explain(self, trained: "Trained", request: "Request") -> "Telling":
        from mlx_cli.experiments.recommending.reasons import explain

        return explain(shop.Shop(trained), request)

    def evaluate(self, trained: "Trained", request: "Request") -> "Telling":
        from mlx_cli.experiments.recommending.evaluation import evaluate

        return evaluate(shop.Shop(trained), request)


def exam(fit: RatingsFit) -> Exam:
    """On the held-out ratings, or on the training ratings when there are none."""
    return _exam(fit, fit.material.held if fit.material.holds_out else fit.material.train)


def _exam(fit: RatingsFit, rows: np.ndarray) -> Exam:
    log, weights = fit.material.log, {**fit.weights, **fit.once(_users)}
    asked = log.users[rows], log.items[rows], log.values[rows]
    return Exam.of(weights, _baseline(fit.material), *asked)


def _users(fit: RatingsFit) -> Weights:
    users: Weights = fit.model.users(fit.moment.state, fit.material.data)
    return users


def _baseline(ready: PreparedRatings) -> Weights:
    if "baseline" not in ready.known:
        model, data = BIASES_ALONE, ready.data
        state, _ = model.advance(model.init(data, 0), data, model.rounds)
        ready.known["baseline"] = {**model.finish(state, data), **model.users(state, data)}
    weights: Weights = ready.known["baseline"]
    return weights
