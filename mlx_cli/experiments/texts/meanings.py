"""A map of meanings to look words up in: the tutor's, or a word2vec run's. It needs no JAX."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mlx_cli.data.text.lexicon import Lexicon, words_in
from mlx_cli.data.text.options import MEANING
from mlx_cli.errors import Problem, nearest
from mlx_cli.experiments.runs import store, tensors
from mlx_cli.experiments.runs.run import Run
from mlx_cli.experiments.trained import caveats, recipe_of
from mlx_cli.tutor.vocabulary import UNKNOWN, Vocabulary
from mlx_cli.words import listing
from mlx_models.text import likeness

OWN_MAP = "To draw a map from a text of your own: mlx train word2vec --data FILE"


class Unplaced(Problem):
    """A word that is not on the map."""


class Place(NamedTuple):
    arrow: np.ndarray
    own: list[int]  # The words that were typed, which are no news as their own neighbours.
    notes: list[str]


class Meanings(ABC):
    name: str
    run: str | None = None
    words: list[str]
    map: np.ndarray  # [words, width], each at length 1.
    notes: list[str]

    @abstractmethod
    def _parts(self, typed: str) -> tuple[list[str], np.ndarray, list[str]]:
        """What a text is made of, the vectors of those parts, and anything to be said of them."""

    def place(self, typed: str) -> Place:
        """Several words, or the pieces of one, are put at their average."""
        parts, vectors, notes = self._parts(typed)
        own = [self.words.index(part) for part in parts if part in self.words]
        if len(parts) > 1 and not notes:
            notes = [f"'{typed}' is put at the average of its words, whatever their order."]
        return Place(likeness.arrows(vectors.mean(axis=0)), own, notes)

    def _guess(self, word: str) -> str:
        alike = (each for each in self.words if each[0] == word[0])
        near = nearest(word, alike)
        is_slip = near and likeness.edit_distance(word, near) <= 1 + len(word) // 5
        return f"Did you mean '{near}'?" if is_slip else ""


class Tutors(Meanings):
    """The table in which the tutor's encoder looks up each token, before any attention."""

    name = "the tutor's map"

    def __init__(self) -> None:
        self.vocabulary, self.notes = Vocabulary.shipped(), []
        tokens = self.vocabulary.tokens
        whole = [n for n, token in enumerate(tokens) if token.isascii() and token.isalnum()]
        self.words = [tokens[each] for each in whole]
        self.map = likeness.arrows(self.vocabulary.vectors(np.array(whole)))

    def _parts(self, typed: str) -> tuple[list[str], np.ndarray, list[str]]:
        cut = [(each, self.vocabulary.tokens[each]) for each in self.vocabulary.split(typed)]
        cut = [(each, part) for each, part in cut if any(map(str.isalnum, part))]
        parts = [part for _, part in cut]
        if not parts or any(part == UNKNOWN or not part.isascii() for part in parts):
            raise Unplaced(f"'{typed}' is not on the tutor's map, which is of English.", OWN_MAP)
        notes = []
        for word in " ".join(parts).replace(" ##", "+").split():
            if "+" in word:
                whole = word.replace("+", "")
                notes.append(
                    f"The tutor has no token for '{whole}', so it is put at the average of its "
                    f"pieces, {word}: a guess from spelling alone. {self._guess(whole)}".strip()
                )
        return parts, self.vocabulary.vectors(np.array([each for each, _ in cut])), notes


class Learned(Meanings):
    def __init__(self, run: Run) -> None:
        self.name, self.run, self.notes = f"the map of run {run.id}", run.id, caveats(run)
        self.words = recipe_of(run, Lexicon).words
        self.map = likeness.places(tensors.weights(run))

    def _parts(self, typed: str) -> tuple[list[str], np.ndarray, list[str]]:
        parts = words_in(typed)
        known = [part for part in parts if part in self.words]
        if not known:
            cause = f"'{typed}' is not on {self.name}, which has only the words that came often."
            guess = self._guess(parts[0]) if len(parts) == 1 else ""
            raise Unplaced(cause, guess or "Try a commoner word, or leave out --run.")
        missing = [f"'{part}'" for part in parts if part not in known]
        notes = [f"Left out, as not on {self.name}: {listing(missing)}."] if missing else []
        return known, self.map[[self.words.index(part) for part in known]], notes


def of(wanted: str | None) -> Meanings:
    if wanted is None:
        return Tutors()
    run = store.load(wanted)
    if run.task != MEANING:
        cause = f"--run needs a word2vec run, and the model of run {run.id} is {run.model}."
        raise Problem(cause, "Leave out --run, or make one: mlx train word2vec")
    return Learned(run)
