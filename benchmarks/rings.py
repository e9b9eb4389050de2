"""How many planted rings `mlx rings` finds, beside an analyst's script.

python benchmarks/rings.py [--seeds 201 202 203] [--cases 100000] [--peer PYTHON]

Both kinds of data are made up. The method was tuned on both, with seeds below 100.
A report matches a ring if the people in both are 70% of the people in either.
"""

import argparse
import csv
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from timing import timed

RINGS = 50


def drawer(random, names, weights):
    """A function that draws a name, in proportion to its weight."""
    totals = np.cumsum(weights) / np.sum(weights)
    return lambda: names[totals.searchsorted(random.random())]


class Town:
    """Households of one to five, a few very unlucky people, a fleet, and local firms."""

    def __init__(self, random, name, cases):
        self.random, sizes = random, random.choice([1, 1, 2, 2, 3, 4, 5], 2 * cases)
        self.homes = [[f"{name}-{h}-{p}" for p in range(size)] for h, size in enumerate(sizes)]
        self.home = drawer(random, self.homes, np.minimum(random.pareto(1.8, len(sizes)) + 0.3, 60))
        self.fleet = [f"{name}-van-{p}" for p in range(8)]
        self.firms = {}
        for trade, firms in ("garage", 6), ("doctor", 4), ("lawyer", 3):
            names = [f"firm-{name}-{trade}-{f}" for f in range(firms)]
            self.firms[trade] = drawer(random, names, 1 / np.arange(1, firms + 1) ** 1.3)

    def car(self, role):
        family = self.random.permutation(self.home()).tolist()
        return {p: "passenger" for p in family[1:] if self.random.random() < 0.4} | {
            family[0]: role
        }

    def hired(self):
        cast = {(garage := self.firms["garage"]()): "garage"}
        if self.random.random() < 0.4:  # The biggest garage nearly always sends people to a friend.
            friend = garage.endswith("-0") and self.random.random() < 0.9
            cast[garage.replace("garage", "doctor") if friend else self.firms["doctor"]()] = (
                "doctor"
            )
        return cast | ({self.firms["lawyer"](): "lawyer"} if self.random.random() < 0.2 else {})

    def claim(self):
        cast, luck = self.car("claimant"), self.random.random(3)
        if luck[0] < 0.015:
            driver, mate = self.random.choice(self.fleet, 2, replace=False).tolist()
            cast = {driver: "claimant", mate: "passenger", f"firm-{self.fleet[0]}": "owner"}
        cast = (self.car("other driver") if luck[1] < 0.75 else {}) | cast
        return ({self.home()[0]: "witness"} if luck[2] < 0.35 else {}) | cast | self.hired()

    def staged(self, members, crook):
        """Two to five members, with honest people in whatever parts are left."""
        random = self.random
        present = random.permutation(members)[: random.integers(2, 6)].tolist()
        parts = [*random.permutation(["claimant", "other driver", "witness"]), *["passenger"] * 2]
        cast = dict(zip(present, map(str, parts)))
        for role in parts[len(present) : 3]:
            cast = self.car(str(role)) | cast
        hired = self.hired()
        if crook and random.random() < 0.8:
            hired = {firm: role for firm, role in hired.items() if role != "doctor"}
            hired[crook] = "doctor"
        return cast | hired


def towns(random, cases, rings):
    """Forty towns of very different sizes, whose people meet only each other."""
    shares = random.lognormal(0, 0.8, 40)
    sizes = random.multinomial(cases, shares / shares.sum())
    places = [Town(random, f"t{at}", max(size, 20)) for at, size in enumerate(sizes)]
    casts = [town.claim() for town, size in zip(places, sizes) for _ in range(size)]
    planted = []
    for ring in range(rings):
        town = places[random.choice(len(places), p=sizes / cases)]
        homes = random.choice(len(town.homes), random.integers(3, 13), replace=False)
        members = [town.homes[home][0] for home in homes]  # They keep their ordinary claims.
        crook = f"firm-crook-{ring}" if ring % 3 == 0 else None
        staged = max(4, round(len(members) * random.uniform(1, 2)))
        casts += [town.staged(members, crook) for _ in range(staged)]
        casts += [town.car("claimant") | {crook: "doctor"} for _ in range(30 if crook else 0)]
        planted.append((set(members), crook))
    return casts, planted


def city(random, cases, rings):
    """One city with other roles, national firms, taxi drivers, and rings led by a busy few."""
    people = [f"p{at}" for at in range(cases)]
    anyone = drawer(random, people, random.lognormal(0, 1.1, cases))
    shop = drawer(random, [f"firm-shop-{at}" for at in range(400)], 1 / np.arange(1, 401))
    roles, couples = ["insured", "third party", "witness", "occupant"], cases // 20

    def ordinary():
        cast = {anyone(): role for role in roles[: random.integers(1, 5)]}
        if random.random() < 0.05:  # Taxi drivers are busy, and in every role.
            cast[f"firm-taxi-{random.integers(60)}"] = roles[random.integers(3)]
        firm = shop()
        return cast | {firm: "repairer"} | {firm.replace("shop", "clinic"): "clinic"}

    casts = [ordinary() for _ in range(cases)]
    for at in range(0, couples, 4):  # Couples, one of whom may speak up for the other.
        pair, second = [anyone(), anyone()], roles[random.choice([2, 3], p=[0.3, 0.7])]
        for cast in casts[at : at + random.integers(2, 5)]:
            cast |= dict(zip(pair[:: random.choice([1, -1], p=[0.7, 0.3])], [roles[0], second]))
    planted = []
    for _ in range(rings):
        members = list({anyone() for _ in range(random.integers(3, 13))})
        members.sort()
        keenness = random.uniform(0.25, 0.8, len(members))
        for _ in range(random.integers(5, 13)):
            present = [each for each, keen in zip(members, keenness) if random.random() < keen]
            casts.append(ordinary() | {each: roles[random.integers(4)] for each in present})
        planted.append((set(members), None))
    return casts, planted


def write(casts, random, path):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["case", "person", "role"])
        for case, at in enumerate(random.permutation(len(casts))):
            writer.writerows((f"C{case:06}", *part) for part in casts[at].items())


def marks(reports, planted):
    """Each report is its members, and the professionals that it names beside them."""
    tally = Counter(planted=len(planted), reported=len(reports))
    crooks = {crook for _, crook in planted if crook}
    groups = [set(members) - crooks for members, _ in reports]
    alike = [[len(each & ring) >= 0.7 * len(each | ring) for ring, _ in planted] for each in groups]
    named = {name for members, firms in reports for name in [*members, *firms]}
    tally.update(found=sum(map(any, zip(*alike))), real=sum(map(any, alike)))
    tally.update(hubs=sum(name.startswith("firm-") for name in named - crooks))
    tally.update(crooks=len(crooks), caught=len(crooks & named))
    return tally


def traceable(casts, planted):
    """The rings of which 70% meet another member twice or more. The rest leave too little trace."""
    everyone = set().union(*(ring for ring, _ in planted))
    shared = [both for cast in casts if len(both := everyone & cast.keys()) > 1]
    total = 0
    for ring, _ in planted:
        times = Counter(each for cast in shared if len(cast & ring) > 1 for each in cast & ring)
        total += sum(count > 1 for count in times.values()) >= 0.7 * len(ring)
    return total


def trial(command, path, planted):
    _, cpu, _, output = timed([*command, path])
    reports = [
        [[each["person"] for each in ring[key]] for key in ("members", "professionals")]
        for ring in json.loads(output)["rings"]
    ]
    if not planted:
        return Counter(clean=len(reports))
    return marks(reports, planted) + Counter(cpu=cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--peer", default=sys.executable, help="A Python that has pandas.")
    asked = parser.parse_args()
    methods = {
        "mlx rings": [sys.executable, "-m", "mlx_cli", "rings", "--json"],
        "pandas, Louvain": [asked.peer, Path(__file__).parent / "peers" / "rings.py"],
    }
    print(
        "| data | method | found | real | honest hubs | crooked doctors | on clean data | CPU s |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for make in towns, city:
        totals, traces = {name: Counter() for name in methods}, 0
        for seed, rings in [(seed, rings) for seed in asked.seeds for rings in (RINGS, 0)]:
            random = np.random.default_rng(seed)
            casts, planted = make(random, asked.cases, rings)
            traces += traceable(casts, planted)
            with tempfile.TemporaryDirectory() as folder:
                write(casts, random, path := Path(folder) / "claims.csv")
                for name, command in methods.items():
                    totals[name] += trial(command, path, planted)
        for name, t in totals.items():
            print(
                f"| {make.__name__} ({traces} traceable) | {name} | {t['found']} of {t['planted']} "
                f"| {t['real']} of {t['reported']} | {t['hubs']} | {t['caught']} of {t['crooks']} "
                f"| {t['clean']} | {t['cpu'] / len(asked.seeds):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
