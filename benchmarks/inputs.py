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
    pl.DataFrame(
        {"date": np.datetime64("1990-01-01") + steps.astype("m8[D]"), "y": ys.round(2)}
    ).write_csv(path)


def ratings(path: Path, count: int) -> None:
    """Half stars from a few hidden tastes. As in MovieLens, a viewer gives about 160."""
    random, viewers, films = np.random.default_rng(count), count // 160, 10_000
    fame = 1 / (np.arange(films) + 50)
    pairs = [
        random.integers(viewers, size=2 * count),
        random.choice(films, 2 * count, p=fame / fame.sum()),
    ]
    who, what = np.divmod(random.permutation(np.unique(pairs[0] * films + pairs[1]))[:count], films)
    tastes, traits = (random.normal(0, 0.5, (n, 5)) for n in (viewers, films))
    liking = 3.5 + np.sum(tastes[who] * traits[what], axis=1) + random.normal(0, 0.7, count)
    stars = np.clip(np.round(2 * liking) / 2, 0.5, 5)
    pl.DataFrame({"userId": who, "movieId": what, "rating": stars}).write_csv(path)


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
    "ratings": ratings,
}

if __name__ == "__main__":
    for wanted in map(Path, sys.argv[1:]):
        wanted.parent.mkdir(parents=True, exist_ok=True)
        if wanted.is_relative_to("tenth"):
            tenth(wanted, wanted.relative_to("tenth"))
        else:
            kind, size = wanted.stem.split("-")
            KINDS[kind](wanted, int(size))
