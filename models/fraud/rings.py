"""Find groups who keep meeting in changing roles. Lesson: fraud-rings.

Link the pairs who met in two different ways. Let each island of links take in whoever fits it
too well for chance. Cut it wherever it hangs together by one person. Keep the pieces whose
members change roles, and whose shared cases chance cannot explain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import networkx as nx
import numpy as np
from jaxtyping import Bool

from mlx_models.fraud.circles import LEAST_SHARE, Town
from mlx_models.fraud.meetings import SAME_SIDE, Rows, at_work, one_part_each
from mlx_models.fraud.professionals import Professional, Trades

FEWEST_PEOPLE, FEWEST_CASES = 3, 3
MOST_PEOPLE = 60  # A larger island is split into communities.
LEAST_SCORE = 3  # Odds of 1,000 to 1.


class Ring(NamedTuple):
    members: list[int]
    cases: list[int]  # Those with two members or more.
    score: float
    professionals: list[Professional]


class Search(NamedTuple):
    rings: list[Ring]  # The most surprising first.
    town: int  # Among how many cases a person seems to move.
    regulars: int  # People with more than one case, apart from those at work.
    habits: int  # Pairs who met again and again, but always in the same way.
    working: Bool[np.ndarray, " rows"]


def search(rows: Rows, rides: Bool[np.ndarray, " roles"]) -> Search:
    """`rides` marks the roles, such as passenger, that only come along with somebody else."""
    working, cases = at_work(rows), int(np.count_nonzero(np.bincount(rows.cases)))
    town = Town(one_part_each(rows.where(~working), rides), rides, cases)
    trades, rings = Trades(rows.where(working), town), []
    town.measure(set().union(*_groups(town)))
    for group in _pieces(town, _groups(town)):
        shared = sorted(case for case, members in town.attendance(group).items() if members > 1)
        least = max(LEAST_SCORE, len(group))  # A sprawl of weak links is a neighbourhood.
        if _changes_roles(town, group, shared) and (score := town.score(group)) >= least:
            rings.append(Ring(sorted(group), shared, score, trades.tied_to(group, shared)))
    rings.sort(key=lambda ring: (-round(ring.score, 6), ring.members))
    habits = int(np.sum((town.pairs.times > 1) & (town.pairs.ways == 1)))
    return Search(rings, town.size, int(np.count_nonzero(town.busy)), habits, working)


def _groups(town: Town) -> list[set[int]]:
    grown = (_grown(town, island) for island in _islands(town))
    return [group for group in grown if len(group) >= FEWEST_PEOPLE]


def _islands(town: Town) -> Iterator[set[int]]:
    one, other, times, ways = town.pairs
    own, theirs = town.busy[one], town.busy[other]
    linked = (ways > 1) & (times >= LEAST_SHARE / 2 * np.maximum(own, theirs))
    linked &= times > 2 * own * theirs / town.size  # Well above the meetings to be expected.
    links = nx.Graph(zip(one[linked].tolist(), other[linked].tolist()))
    for island in nx.connected_components(links):
        yield from _manageable(links, island)


def _manageable(graph: nx.Graph, group: set[int]) -> list[set[int]]:
    if len(group) <= MOST_PEOPLE:
        return [group]
    communities = nx.community.louvain_communities(graph.subgraph(group).copy(), seed=0)
    return [each for each in communities if len(each) <= MOST_PEOPLE]


def _grown(town: Town, group: set[int]) -> set[int]:
    """Members attend only some of a ring's cases, so many never meet the same partner twice."""
    while len(group) < MOST_PEOPLE:
        present = town.attendance(group)
        met = Counter(each for case in present for each in town.cast_of[case] if each not in group)
        fit = [p for p, times in met.items() if times > 1 and town.belongs(p, group, present)]
        if not fit:
            break
        group = group | set(fit)
    return group


def _pieces(town: Town, groups: list[set[int]]) -> Iterator[set[int]]:
    """Groups that overlap are joined, and then cut at anyone who is the only bridge."""
    graph = nx.Graph()
    for group in groups:
        casts = (group & town.cast_of[case].keys() for case in town.attendance(group))
        graph.add_edges_from((a, b) for cast in casts for a in cast for b in cast if a < b)
    for block in nx.biconnected_components(graph):
        for piece in _manageable(graph, block):
            if len(piece := _pruned(town, piece)) >= FEWEST_PEOPLE:
                yield piece


def _pruned(town: Town, group: set[int]) -> set[int]:
    """Whoever came in with an island must pass the same test as those who joined it."""
    while True:
        others = {person: group - {person} for person in group}
        kept = {p for p, rest in others.items() if town.belongs(p, rest, town.attendance(rest))}
        if kept == group:
            return group
        group = kept


def _changes_roles(town: Town, group: set[int], cases: list[int]) -> bool:
    """Whether someone's role changes, and half the cases hold more of them than one car would."""
    facing, played = 0, defaultdict(set)
    for case in cases:
        cast = {person: role for person, role in town.cast_of[case].items() if person in group}
        facing += any(town.ways[a][b] != SAME_SIDE for a, b in combinations(cast.values(), 2))
        for person, role in cast.items():
            played[person].add(role)
    changes = any(len(roles) > 1 for roles in played.values())
    return changes and len(cases) >= FEWEST_CASES and facing >= len(cases) / 2
