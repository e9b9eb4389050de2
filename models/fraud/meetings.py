"""Who met whom, how often, and how often chance would arrange it. Lesson: fraud-rings."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

MOST_IN_A_CASE = 50  # A coach crash joins strangers, and its pairs grow as its size squared.
MOST_MEETINGS = 30_000_000
BUSY, STEADY = 8, 0.8  # So many cases in one role, and such a share of one's own, make it a job.
SMALLEST_TOWN = 20  # In cases.
ENOUGH_REUNIONS = 40
SAME_SIDE = -1


class Rows(NamedTuple):
    """A row for each part that a person played in a case. Each is numbered from 0."""

    cases: Int[np.ndarray, " rows"]
    people: Int[np.ndarray, " rows"]
    roles: Int[np.ndarray, " rows"]

    def where(self, wanted: np.ndarray) -> "Rows":
        places = np.flatnonzero(wanted) if wanted.dtype == bool else wanted
        return Rows(*(column[places] for column in self))


class Pairs(NamedTuple):
    """Every two people who met."""

    one: Int[np.ndarray, " pairs"]
    other: Int[np.ndarray, " pairs"]
    times: Int[np.ndarray, " pairs"]
    ways: Int[np.ndarray, " pairs"]  # In how many different ways they met.


def at_work(rows: Rows) -> Bool[np.ndarray, " rows"]:
    """The rows of garages, doctors and the like, known by what they do and not by their names."""
    own = np.bincount(rows.people)[rows.people]
    busy, steady = own >= BUSY, np.zeros(len(own), bool)
    job = rows.people[busy] * (rows.roles.max() + 1) + rows.roles[busy]
    _, jobs, times = np.unique(job, return_inverse=True, return_counts=True)
    steady[busy] = times[jobs] >= np.maximum(BUSY, STEADY * own[busy])
    # Where most of a role's work goes to such people, the small firms in it are at work too.
    is_trade = np.bincount(rows.roles, steady) > np.bincount(rows.roles) / 2
    trading = is_trade[rows.roles]
    return steady | (trading & (np.bincount(rows.people, trading)[rows.people] > own / 2))


def one_part_each(rows: Rows, rides: Bool[np.ndarray, " roles"]) -> Rows:
    """Rows in order of case and person. Of two roles in one case, riding along says the most."""
    seat = rows.cases * (rows.people.max(initial=0) + 1) + rows.people
    order = np.argsort(2 * seat + ~rides[rows.roles], kind="stable")
    return rows.where(order[np.diff(seat[order], prepend=-1) > 0])


def way(role: np.ndarray, other: np.ndarray, rides: Bool[np.ndarray, " roles"]) -> np.ndarray:
    """A number for how two people met. Whoever drives, sharing a car is always the same way."""
    return np.where(rides[role] | rides[other], SAME_SIDE, role * len(rides) + other)


def meetings(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The places of every two rows of one case. The rows must be in order of case."""
    places = np.arange(len(rows.cases))
    later = np.cumsum(np.bincount(rows.cases))[rows.cases] - places - 1
    first = np.repeat(places, later)
    gap = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later) + 1
    return first, first + gap


def count_pairs(rows: Rows, rides: Bool[np.ndarray, " roles"]) -> Pairs:
    first, second = meetings(rows)
    people = rows.people.max(initial=0) + 1
    pair = rows.people[first] * people + rows.people[second]
    how = way(rows.roles[first], rows.roles[second], rides)
    pairs, place, times = np.unique(pair, return_inverse=True, return_counts=True)
    again = times[place] > 1  # Most pairs meet once, and so in one way.
    kinds = len(rides) ** 2 + 1
    seen = np.unique(place[again] * kinds + how[again] - SAME_SIDE)
    ways = np.bincount(seen // kinds, minlength=len(pairs)).clip(min=1)
    one, other = np.divmod(pairs, people)
    return Pairs(one, other, times, ways)


def town_size(
    pairs: Pairs, busy: Int[np.ndarray, " people"], counted: Bool[np.ndarray, " people"], cases: int
) -> int:
    """Among how many cases a person really moves, going by how often acquaintances meet again.

    Neighbours meet more often than a whole country's claims would suggest. If two people who met
    have a and b other cases in a town of T, they should meet again a × b ÷ T times.
    """
    counted = counted & (busy >= 4)  # With fewer, one chance in ten could not be told from habit.
    both = counted[pairs.one] & counted[pairs.other]
    chances = (pairs.times * (busy[pairs.one] - 1.0) * (busy[pairs.other] - 1.0))[both].sum()
    again = (pairs.ways * (pairs.ways - 1))[both].sum()
    return (
        min(cases, max(SMALLEST_TOWN, int(chances / again))) if again >= ENOUGH_REUNIONS else cases
    )


def surprise(shared: int, own: int, theirs: int, cases: int) -> float:
    """The zeros in the odds against `shared` of one's `own` cases being among `theirs`.

    Each way to pick that many of one's own has the chance theirs/cases × (theirs-1)/(cases-1)...
    Adding those up can only overstate the chance, which errs on the side of the suspect.
    """
    cases = max(cases, own, theirs)
    return max(0.0, picks(cases, shared) - picks(own, shared) - picks(theirs, shared))


def picks(among: int, taken: int) -> float:
    """The logarithm (base 10) of the number of ways to choose."""
    ways = math.lgamma(among + 1) - math.lgamma(taken + 1) - math.lgamma(among - taken + 1)
    return ways / math.log(10)
