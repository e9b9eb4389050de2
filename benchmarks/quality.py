"""Does `mlx compare` match an expert? Score it beside two peers on the same rows, over ten seeds.

python benchmarks/quality.py --mlx PATH FILE:TARGET...
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from peers import tables
from timing import timed


def trial(mlx, file, target, seed):
    command = [mlx, "compare", "--data", file, "--target", target, "--seed", str(seed), "--json"]
    seconds, *_, output = timed(command)
    report = json.loads(output)
    folder = Path(os.environ["MLX_HOME"], "runs", report["run"])
    recipe = json.loads((folder / "run.json").read_text())["recipe"]
    train, test = tables.split(report["run"])
    table = pd.read_csv(file, sep=None, engine="python")
    used = [each["name"] for each in recipe["inputs"]]
    xs, ys = tables.inputs(table, [name for name in table if name not in used]), table[target]
    classes = report["task"] == "classification"
    peers = [
        peer(classes).fit(xs.iloc[train], ys.iloc[train]).score(xs.iloc[test], ys.iloc[test])
        for peer in (tables.linear, tables.lightgbm)
    ]
    measure = "accuracy" if classes else "r2"
    return measure, report["model"], [report["metrics"][measure], *peers, seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlx", default="mlx")
    parser.add_argument("--seeds", type=int, default=0, help="the first of the ten")
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET")
    asked = parser.parse_args()
    print("| table | score | mlx | linear | LightGBM | median time | slowest | winners |")
    print("|---" * 8 + "|")
    for file, _, target in (each.rpartition(":") for each in asked.tables):
        with tempfile.TemporaryDirectory() as os.environ["MLX_HOME"]:
            seeds = range(asked.seeds, asked.seeds + 10)
            measures, winners, numbers = zip(*(trial(asked.mlx, file, target, s) for s in seeds))
        *scores, seconds = np.transpose(numbers)
        cells = [Path(file).stem, measures[0], *(f"{each.mean():.3f}" for each in scores)]
        cells += [f"{np.median(seconds):.1f} s", f"{seconds.max():.1f} s"]
        cells += [", ".join(f"{name} {wins}" for name, wins in Counter(winners).most_common())]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
