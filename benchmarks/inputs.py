"""Inputs for the benchmarks, each made from its name: python inputs.py NAME...

`made/KIND-SIZE.csv` is made up. `tenth/PATH` is the first tenth of a text or a folder of IDX files.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import polars as pl


def table(path: Path, rows: int, categories: int, classes: bool = True) -> Path:
    """Twenty columns, the last of them the target `y`."""
    random = np.random.default_rng(rows)
    amounts = random.normal(size=(19 - categories, rows)).round(4)
    codes = random.integers(0, 8, (categories, rows))
    signal = amounts[:6].sum(axis=0) + np.sin(2 * amounts[6]) + amounts[7] * amounts[8]
    signal += (codes % 3).sum(axis=0) - 0.9 * categories + random.normal(size=rows)
    words = np.array(["north", "south", "east", "west", "centre", "coast", "hills", "islands"])
    columns = {f"x{place}": each for place, each in enumerate(amounts)}
    columns |= {f"c{place}": words[each] for place, each in enumerate(codes)}
    pl.DataFrame(columns | {"y": (signal > 0) * 1 if classes else signal.round(4)}).write_csv(path)
    return path


def curve(path: Path, rows: int) -> None:
    random = np.random.default_rng(rows)
    xs = random.uniform(-2, 2, rows)
    ys = xs**3 + xs**2 + random.normal(size=rows)
    pl.DataFrame({"x": xs.round(4), "y": ys.round(4)}).write_csv(path)


def dates(path: Path, days: int) -> None:
    """A trend, a weekly season and noise."""
    random, steps = np.random.default_rng(days), np.arange(days)
    ys = 50 + 0.01 * steps + 5 * np.sin(2 * np.pi * steps / 7) + random.normal(size=days)
    pl.DataFrame({"date": np.datetime64("1990-01-01") + steps, "y": ys.round(2)}).write_csv(path)


def claims(path: Path, cases: int) -> None:
    import rings

    random = np.random.default_rng(cases)
    rings.write(rings.towns(random, cases, cases // 2000)[0], random, path)


def tenth(path: Path, whole: Path) -> None:
    if whole.is_file():
        text = whole.read_text(encoding="utf-8")
        path.write_text(text[: len(text) // 10], encoding="utf-8")
        return
    path.mkdir()
    for file in whole.glob("*-ubyte.gz"):
        content = gzip.decompress(file.read_bytes())
        start, count = 4 + 4 * content[3], int.from_bytes(content[4:8])
        kept = content[start : start + (len(content) - start) // count * (count // 10)]
        header = content[:4] + (count // 10).to_bytes(4) + content[8:start]
        (path / file.name).write_bytes(gzip.compress(header + kept, 1))


KINDS = {
    "classes": lambda path, rows: table(path, rows, categories=4),
    "amounts": lambda path, rows: table(path, rows, categories=4, classes=False),
    "numbers": lambda path, rows: table(path, rows, categories=0),
    "curve": curve,
    "dates": dates,
    "claims": claims,
}

if __name__ == "__main__":
    for wanted in map(Path, sys.argv[1:]):
        wanted.parent.mkdir(parents=True, exist_ok=True)
        if wanted.is_relative_to("tenth"):
            tenth(wanted, wanted.relative_to("tenth"))
        else:
            kind, size = wanted.stem.split("-")
            KINDS[kind](wanted, int(size))
