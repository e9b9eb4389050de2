"""Time a row through the command line, in turns with its peers."""

import json
from statistics import median

from timing import Failed

MOST_REPEATS = 15
FIGURES = ("seconds", "wall", "cpu", "memory", "score")


def once(place, row, line, scored=False):
    seconds, cpu, memory, output = place.run(line, row.typed)
    found = {"seconds": seconds, "cpu": cpu, "memory": memory}
    if row.inner or scored:
        numbers = [float(word) for word in output.splitlines()[-1].split()]
        found |= zip(["seconds", "score"] if row.inner else ["score"], numbers)
    return found | {"wall": seconds}


def middle(trials):
    """The median of each figure."""
    figures = {name: median(each[name] for each in trials) for name in FIGURES if name in trials[0]}
    return figures | {"repeats": len(trials)}


def wants_more(trials, seconds):
    """Once at least, and then for as long as another turn fits into the seconds."""
    spent = sum(each["wall"] for each in trials)
    return not trials or (len(trials) < MOST_REPEATS and spent + trials[-1]["wall"] <= seconds)


def last_score(place, row):
    """Asked afterwards, so that the timed command draws and explains as it would for a person."""
    metrics = json.loads(place.run("mlx runs show --json")[-1])["metrics"]
    name = row.measure or next(iter(metrics))
    return {"measure": name, "score": metrics[name]}


class Rival:
    """A peer's trials so far. If it fails, the row goes on without it."""

    def __init__(self, peer, known):
        self.peer, self.trouble = peer, ""
        self.trials = [known[peer.line]] if peer.line in known else []

    def take_turn(self, place, row, seconds):
        is_done = self.trouble or (self.peer.slow and self.trials)
        if is_done or not wants_more(self.trials, seconds):
            return
        try:
            self.trials.append(once(place, row, self.peer.line, self.peer.scored))
        except Failed as error:
            self.trouble = f"its peer ({self.peer.name}) failed. {error}"


def measure(place, row, effort, known):
    """`known` holds the figures of the slow peers that have been timed already."""
    first = once(place, row, row.line)
    score = last_score(place, row) if row.keeps_a_run else {}
    has_target = any(peer.target for peer in row.peers)
    is_repeated = has_target or first["wall"] < effort.long
    seconds = effort.seconds * (1.5 if has_target else 1)
    ours, rivals = [], [Rival(peer, known) for peer in row.peers]
    while True:
        if is_repeated:
            ours.append(once(place, row, row.line))
        for rival in rivals:
            rival.take_turn(place, row, seconds)
        if not is_repeated or not wants_more(ours, seconds):
            break
    found = middle(ours) if ours else first | {"seconds": None, "repeats": 0}
    peers = [middle(each.trials) | vars(each.peer) for each in rivals if each.trials]
    if trouble := " ".join(each.trouble for each in rivals).strip():
        found["trouble"] = trouble
    return found | score | {"first": first["seconds"], "peers": peers}
