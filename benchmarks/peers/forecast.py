"""What a careful user of pandas and scikit-learn would write: lags, a season and a rolling test.

python forecast.py FILE DATE TARGET SEASON AHEAD
"""

import sys
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

path, date, target = sys.argv[1:4]
season, ahead = float(sys.argv[4]), int(sys.argv[5])
values = pd.read_csv(path, parse_dates=[date]).sort_values(date)[target].ffill().to_numpy(float)
size, whole = len(values), round(season)
reach, test = max(whole + 1, 7), size - size // 3


def inputs(pasts, places):
    parts = np.arange(1, (whole // 2 if whole <= 24 else 6) + 1)
    angles = 2 * np.pi * np.outer(places % season, parts) / season
    echoes = pasts[:, [-whole, -1]] - pasts[:, [-whole - 1]]
    gap = pasts[:, -1] - pasts[:, -whole:].mean(axis=1)
    waves = np.round([np.sin(angles), np.cos(angles)], 9)
    return np.column_stack([np.diff(pasts[:, -7:]), echoes, gap, *waves])


def forecast(end, origins):
    pasts = np.lib.stride_tricks.sliding_window_view(values, reach)
    xs = inputs(pasts[: end - reach], np.arange(reach, end))
    model = make_pipeline(StandardScaler(), BayesianRidge())
    model.fit(xs, np.diff(values[reach - 1 : end]))
    paths = pasts[origins - reach]
    for step in range(ahead):
        change = model.predict(inputs(paths[:, -reach:], origins + step))
        paths = np.column_stack([paths, paths[:, -1] + change])
    return paths[:, reach:]


cuts = np.union1d(np.linspace(test // 2, test, 5, dtype=int), np.linspace(test, size, 7, dtype=int))
rounds = [(a, np.unique(np.linspace(a, b - 1, 200, dtype=int))) for a, b in pairwise(cuts)]
origins = np.concatenate([some for _, some in rounds])
targets, steps = origins[:, None] + np.arange(ahead), np.arange(ahead)
truth = np.append(values, np.full(ahead, np.nan))[targets]
misses = np.abs(np.vstack([forecast(*each) for each in rounds]) - truth)
scored = origins >= test
print("model", np.nanmean(misses[scored]))
for lag in (1, whole):
    naive = values[origins[:, None] - lag + steps % lag]
    print(f"same as {lag} before", np.nanmean(np.abs(naive - truth)[scored]))
widths = np.nanquantile(np.where(targets < test, misses, np.nan), 0.8, axis=0)
print("inside the band", (misses <= widths)[scored][~np.isnan(truth[scored])].mean())
print(forecast(size, np.array([size]))[0], "+-", np.nanquantile(misses, 0.8, axis=0))
