"""How surprising a group's shared cases are, a member at a time. Lesson: fraud-rings."""

import math
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
from jaxtyping import Bool

from mlx_models.fraud.meetings import Rows, count_pairs, surprise, town_size, way

LEAST_SHARE = 0.03  # Of a member's own cases. Anyone busier is only passing through.


class Lookup(dict[int, dict[int, int]]):
    """A person's cases, or a case's people, each with its role. Only those asked for are made."""

    def __init__(self, keys: np.ndarray, values: np.ndarray, roles: np.ndarray) -> None:
        # Each key carries its row's place in its low digits, so a plain sort keeps track of it.
        self._rows, self._values, self._roles = len(keys), values, roles
        self._sorted = np.sort(keys * self._rows + np.arange(self._rows))

    def __missing__(self, key: int) -> dict[int, int]:
        low, high = key * self._rows, (key + 1) * self._rows
        places = self._sorted[slice(*self._sorted.searchsorted([low, high]))] - low
        self[key] = dict(zip(self._values[places].tolist(), self._roles[places].tolist()))
        return self[key]


class Town:
    """The people who have more than one case, and what chance alone would do with them."""

    def __init__(self, rows: Rows, rides: Bool[np.ndarray, " roles"], cases: int) -> None:
        self.everyone = np.count_nonzero(counts := np.bincount(rows.people))
        rows = rows.where(counts[rows.people] > 1)  # The rest can link nothing.
        self.cases_of = Lookup(rows.people, rows.cases, rows.roles)
        self.cast_of = Lookup(rows.cases, rows.people, rows.roles)
        self.busy = np.bincount(rows.people)
        roles = np.arange(len(rides))
        self.ways = way(roles[:, None], roles[None, :], rides).tolist()
        self.pairs = count_pairs(rows, rides)
        self.cases = self.size = cases
        self.people = max(1, int(np.count_nonzero(self.busy)))

    def measure(self, suspects: Collection[int]) -> None:
        """Rings must not set the standard that judges them, unless they are the usual thing."""
        counted = np.ones(len(self.busy), bool)
        counted[list(suspects)] = len(suspects) > self.everyone / 5
        self.size = town_size(self.pairs, self.busy, counted, self.cases)

    def attendance(self, group: Iterable[int]) -> Counter[int]:
        """How many of the group were on each case."""
        return Counter(case for person in group for case in self.cases_of[person])

    def fresh_cases(self, person: int, group: Collection[int], present: Counter[int]) -> list[int]:
        """The cases that a person shares with the group, less those that only repeat a habit.

        Two who only ever meet in one way, as in the same car, have a habit. It counts once.
        """
        roles, met = self.cases_of[person], {}
        for case in sorted(roles.keys() & present.keys(), key=lambda case: (-present[case], case)):
            ways, cast = self.ways[roles[case]], self.cast_of[case]
            met[case] = {(each, ways[role]) for each, role in cast.items() if each in group}
        unseen = set().union(*met.values())
        variety = Counter(each for each, _ in unseen)
        fresh = []
        for case, meetings in met.items():
            if meetings & unseen or any(variety[each] > 1 for each, _ in meetings):
                fresh.append(case)
            unseen -= meetings
        return fresh

    def evidence(self, person: int, group: Collection[int], present: Counter[int]) -> float:
        """The zeros in the odds against anyone in town fitting into the group as well as this."""
        fresh, own = self.fresh_cases(person, group, present), len(self.cases_of[person])
        best = surprise(len(fresh), own, len(present), self.size)
        # It is harder still to keep landing on the few cases that the group already shares.
        if shared := sum(present[case] > 1 for case in fresh):
            theirs = sum(members > 1 for members in present.values())
            best = max(best, surprise(shared, own, theirs, self.size))
        return best - math.log10(max(1, self.people * self.size / self.cases))

    def belongs(self, person: int, group: Collection[int], present: Counter[int]) -> bool:
        shared = len(self.fresh_cases(person, group, present))
        if shared < max(2, LEAST_SHARE * len(self.cases_of[person])):
            return False
        return self.evidence(person, group, present) > 0

    def score(self, group: Collection[int]) -> float:
        """The zeros in the odds against chance making such a group anywhere in the file.

        Anyone might have been its first member. Each of the rest must then fit in with those
        before, and odds multiply, so their zeros add.
        """
        together = self.attendance(group)
        shared = {each: sum(together[case] > 1 for case in self.cases_of[each]) for each in group}
        first, *waiting = sorted(group, key=lambda person: (-shared[person], person))
        joined, total = {first}, -math.log10(self.people)
        while waiting:
            present = self.attendance(joined)
            gains = [self.evidence(person, joined, present) for person in waiting]
            total += max(gains)
            joined.add(waiting.pop(gains.index(max(gains))))
        return total
