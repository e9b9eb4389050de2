"""How often `mlx drift` catches a planted shift, and how often it cries wolf.

python benchmarks/drift.py [TRIALS [FIRST SEED [ROWS THEN [ROWS NOW]]]]

Each trial trains on a made-up CSV file of 20 mixed columns and a target. It then checks clean
files, and a file for each kind of column, with one such column moved by half a standard deviation.
"""

import json
import os
import sys
import tempfile
from collections import Counter

import numpy as np
import polars as pl
from click.testing import CliRunner

from mlx_cli.cli import mlx

CLEAN_FILES = 4
ZIPF = 1 / np.arange(1, 201)


def moved(share, by):
    return share + by * np.sqrt(share * (1 - share))


def labels(random, rows, shares, by):
    """The first label's share is moved, as if it were a column of noughts and ones."""
    first, rest = moved(shares[0] / shares.sum(), by), shares[1:] / shares[1:].sum()
    drawn = random.choice(len(shares), rows, p=[first, *(1 - first) * rest])
    return np.char.add("kind ", drawn.astype(str))


def gappy(random, rows, by):
    return np.where(random.random(rows) < 0.15, np.nan, random.normal(by, 1, rows))


def zero_heavy(random, rows, by):
    """Seven rows in ten are 0. The rest are scaled, to move the average of all."""
    scale = 1 + by * np.sqrt(2 * 0.3 - 0.3**2) / 0.3
    return (random.random(rows) < 0.3) * random.exponential(50 * scale, rows).round(2)


def skewed(random, rows, by):
    """Scaled, as prices are. Adding to every value would be far easier to spot."""
    return (random.lognormal(8, 1, rows) * (1 + by * np.sqrt(np.e - 1))).round(2)


def birthdays(random, rows, by):
    """Moved earlier, since later dates are only time passing."""
    return np.datetime64("1985-01-01") + random.normal(-3000 * by, 3000, rows).astype(int).astype(
        "m8[D]"
    )


KINDS = {
    "bell-shaped": lambda random, rows, by: random.normal(50 + 10 * by, 10, rows).round(1),
    "uniform": lambda random, rows, by: random.random(rows) + by / np.sqrt(12),
    "skewed": skewed,
    "counts": lambda random, rows, by: random.poisson(2 + by * np.sqrt(2), rows),
    "yes or no": lambda random, rows, by: 1 * (random.random(rows) < moved(0.2, by)),
    "zero-heavy": zero_heavy,
    "with gaps": gappy,
    "dates": birthdays,
    "4 labels": lambda random, rows, by: labels(random, rows, np.array([4, 3, 2, 1]), by),
    "200 labels": lambda random, rows, by: labels(random, rows, ZIPF, by),
}


def write(file, random, rows, shifted=None, start=0):
    """Two columns of each kind, beside a serial number and a date that only move forwards."""
    columns = {
        f"{kind} {copy}": make(random, rows, 0.5 * (kind == shifted and copy == "a"))
        for kind, make in KINDS.items()
        for copy in "ab"
    }
    risk = (columns["bell-shaped b"] - 50) / 5 + columns["counts b"] - 3
    columns["outcome"] = np.where(risk + random.logistic(size=rows) > 0, "yes", "no")
    columns["id"] = start + np.arange(rows)
    days = 365 * bool(start) + np.arange(rows) * 365 // rows
    columns["day"] = np.datetime64("2024-01-01") + days.astype("m8[D]")
    pl.DataFrame(columns).fill_nan(None).write_csv(file)


def run(*words):
    result = CliRunner().invoke(mlx, [*words, "--json"])
    assert result.exit_code in (0, 3), result.output
    return json.loads(result.stdout)


def trial(seed, rows_then=500, rows_now=500, kinds=KINDS):
    """The share of clean files with any alarm, and for each kind whether its column was named."""
    random = np.random.default_rng(seed)
    write("then.csv", random, rows_then)
    run("train", "forms", "--data", "then.csv", "--target", "outcome")

    def check(shifted):
        write("now.csv", random, rows_now, shifted, start=rows_then)
        return run("drift", "last", "now.csv")

    alarms = {None: np.mean([check(None)["drifted"] for _ in range(CLEAN_FILES)])}
    return alarms | {kind: check(kind)["columns"][f"{kind} a"]["moved"] != [] for kind in kinds}


def main(trials=100, first=1000, rows_then=500, rows_now=500):
    alarms = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLX_HOME"] = folder
        os.chdir(folder)
        for seed in range(first, first + trials):
            alarms.update(trial(seed, rows_then, rows_now))
    print(f"{trials} trials, with {rows_then:,} rows then and {rows_now:,} now.\n")
    print("| shifted column | alarms |\n|---|---|")
    for kind in KINDS:
        print(f"| {kind} | {alarms[kind] / trials:.1%} |")
    print(f"| all kinds | {sum(alarms[kind] for kind in KINDS) / trials / len(KINDS):.1%} |")
    print(f"| none (a false alarm) | {alarms[None] / trials:.1%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
