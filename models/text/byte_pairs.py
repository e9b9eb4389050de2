"""Byte-pair encoding: glue the two pieces that most often stand side by side. Lesson: tokens."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]
# A piece is a building block, not a quotation: it is short, and it was seen again and again.
LONGEST, RAREST = 10, 5


def gluings(words: Mapping[str, int]) -> Iterator[Pair]:
    """The pairs to glue, commonest first, given how often each word occurs."""
    cut = {word: list(word) for word in words}
    tally: dict[Pair, int] = defaultdict(int)
    homes: dict[Pair, set[str]] = defaultdict(set)  # Only a pair's own words need recounting.
    for word, times in words.items():
        for pair in pairwise(word):
            tally[pair] += times
            homes[pair].add(word)
    queue = sorted((-times, pair) for pair, times in tally.items())
    while best := _commonest(queue, tally):
        yield best
        piece, made = "".join(best), set()
        for word in homes.pop(best):
            before, after, times = cut[word], glued(cut[word], best), words[word]
            if len(after) == len(before):  # An earlier gluing took one of the two.
                continue
            cut[word] = after
            for pair in pairwise(before):
                tally[pair] -= times
            for pair in pairwise(after):
                tally[pair] += times
                if piece in pair:
                    homes[pair].add(word)
                    made.add(pair)
        for pair in made:
            heapq.heappush(queue, (-tally[pair], pair))


def glued(pieces: list[str], pair: Pair) -> list[str]:
    """`b a n a n a` becomes `b an an a`."""
    left, right = pair
    after: list[str] = []
    for piece in pieces:
        if piece == right and after and after[-1] == left:
            after[-1] = left + right
        else:
            after.append(piece)
    return after


def _commonest(queue: list[tuple[int, Pair]], tally: dict[Pair, int]) -> Pair | None:
    """A pair may have grown rarer since it joined the queue. If so, it joins again."""
    while queue:
        claimed, pair = heapq.heappop(queue)
        if tally[pair] >= RAREST and len("".join(pair)) <= LONGEST:
            if tally[pair] == -claimed:
                return pair
            heapq.heappush(queue, (-tally[pair], pair))
    return None
