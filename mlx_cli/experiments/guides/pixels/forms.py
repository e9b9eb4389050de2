"""Nearest centroid on pictures: each class's average picture is its ideal form."""

import numpy as np

from mlx_cli.coach.finding import Finding
from mlx_cli.coach.pictures import pixels as coach
from mlx_cli.data.images.recipe import ImageRecipe
from mlx_cli.experiments.guides.images import ImageClassifierGuide
from mlx_cli.experiments.guides.pixels.common import PixelGuide, likenesses
from mlx_cli.experiments.images.image_answers import ImageFit
from mlx_cli.experiments.job import Job
from mlx_cli.render.views import View
from mlx_cli.words import count
from mlx_models.classifiers.forms import Forms, unwrapped


class Ideals(PixelGuide, ImageClassifierGuide):
    def build(self, job: Job, recipe: ImageRecipe) -> Forms:
        return Forms()

    def headline(self, fit: ImageFit) -> str:
        pictures, ideals = count(len(fit.material.train), "picture"), len(_ideals(fit)[0])
        return f"Averaged {pictures} into {count(ideals, 'ideal form')}, one for each class."

    def views(self, fit: ImageFit) -> list[View]:
        names, ideals = _ideals(fit)
        drawn = likenesses("The ideal forms", names, fit.material.recipe, ideals)
        return [drawn, *super().views(fit)]

    def own_findings(self, fit: ImageFit) -> list[Finding]:
        return [coach.ideals(fit)]


def _ideals(fit: ImageFit) -> tuple[list[str], np.ndarray]:
    weights = unwrapped(fit.weights)
    return [fit.material.album.classes[each] for each in weights["present"]], weights["ideals"]
