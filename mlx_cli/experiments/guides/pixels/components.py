"""Principal components of pictures: a few patterns, which add up to nearly any of them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mlx_cli.coach.finding import Finding
from mlx_cli.coach.pictures import pixels as coach
from mlx_cli.coach.tables.components import shares
from mlx_cli.data.images.prepared import Pictures
from mlx_cli.data.split import sample
from mlx_cli.errors import Problem
from mlx_cli.experiments.guides.components import MOST_DOTS, Shadows, numbered, shadow_chart
from mlx_cli.experiments.guides.images import FEWEST_BLENDED
from mlx_cli.experiments.guides.pixels.common import MOST_SHOWN, PixelGuide, likenesses, stencils
from mlx_cli.experiments.images.image_answers import ImageFit
from mlx_cli.experiments.job import Job
from mlx_cli.render.views import Chart, View
from mlx_cli.words import count, percent
from mlx_models.unlabelled.pca import rebuilt, shadow

if TYPE_CHECKING:
    from mlx_cli.experiments.abilities import Predictions, Request
    from mlx_cli.experiments.trained import Trained

LARGEST = 4096  # The side of the square that is taken apart. The time grows as its cube.
COMPONENTS_SHOWN, REBUILT_SHOWN = 8, 4


class Patterns(Shadows, PixelGuide):
    most_cells = 2**23

    def admit(self, job: Job, material: Pictures) -> None:
        super().admit(job, material)
        pictures, inputs = len(material.train), material.album.pixels[0].size
        if min(pictures, inputs) > LARGEST:
            cause = f"pca would take too long on {pictures:,} pictures of {inputs:,} numbers each."
            raise Problem(cause, "Use --size 32, or fewer pictures with --per-class.")
        if not np.ptp(material.album.pixels[material.train], axis=0).any():
            cause = "The training pictures are all alike, so they have no directions to find."
            raise Problem(cause, "Give it at least two different pictures.")

    def blends_few(self, fit: ImageFit) -> bool:
        """With nearly a component for each picture, the components give the pictures back."""
        distinct = np.unique(fit.material.album.prints[fit.material.train])
        return len(distinct) < FEWEST_BLENDED * len(fit.weights["directions"])

    def details(self, fit: ImageFit) -> dict[str, Any]:
        return {"variance_shares": shares(fit)[: len(fit.weights["directions"])].tolist()}

    def views(self, fit: ImageFit) -> list[View]:
        ready, directions = fit.material, fit.weights["directions"]
        captions = [f"{place}: {percent(each)}" for place, each in enumerate(shares(fit)[:99], 1)]
        first = directions[:COMPONENTS_SHOWN]
        title = "The first components, and their shares of the variance"
        patterns = stencils(title, captions[: len(first)], ready.recipe, first)
        return [patterns, _rebuilt(fit), _map(fit)]

    def findings(self, fit: ImageFit) -> list[Finding]:
        return [coach.patterns(fit)]

    def predict(self, trained: "Trained", request: "Request") -> "Predictions":
        from mlx_cli.experiments.images.image_uses import Offered

        offered = Offered.of(trained, request)
        along = offered.through(lambda xs: trained.model.transform(trained.weights, xs))
        pairs = [("rebuilt", each) for each in rebuilt(trained.weights, along[:2])]
        view = offered.beside("What it saw, and what the components keep", pairs)
        return offered.answered(numbered(along), [view])


def _rebuilt(fit: ImageFit) -> View:
    ready, labels = fit.material, fit.material.album.labels[fit.material.scored]
    varied = np.unique(labels, return_index=True)[1] if np.ptp(labels) else np.arange(len(labels))
    xs = ready.xs(ready.scored[varied[:REBUILT_SHOWN]])
    pairs = np.stack([xs, rebuilt(fit.weights, shadow(fit.weights, xs))], axis=1)
    title = f"Pictures rebuilt from {count(len(fit.weights['directions']), 'number')} each"
    captions = ["original", "rebuilt"] * len(xs)
    return likenesses(title, captions, ready.recipe, np.concatenate(pairs))


def _map(fit: ImageFit) -> Chart:
    album, some = fit.material.album, fit.material.train[sample(len(fit.material.train), MOST_DOTS)]
    along, named = shadow(fit.weights, fit.material.xs(some)), 1 < len(album.classes) <= MOST_SHOWN
    title, names = ("The shadow, by class", album.classes) if named else ("The shadow", [""])
    return shadow_chart(title, along, album.labels[some] * named, names)
