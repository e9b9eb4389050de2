"""What a careful user of pandas, SciPy and scikit-learn would write to check for drift.

python drift.py fit FILE TARGET SAVED     trains, and keeps the model with its rows
python drift.py check SAVED FILE          the part to time against `mlx drift`
"""

import sys

import joblib
import pandas as pd
from scipy import stats
from sklearn.model_selection import train_test_split
from tables import inputs, linear


def fit(file, target, saved):
    table = pd.read_csv(file)
    train, test = train_test_split(table, test_size=0.2, random_state=0)
    model = linear(classes=table[target].nunique() == 2).fit(inputs(train, [target]), train[target])
    xs = inputs(test, [target])
    joblib.dump((model, target, train, model.predict(xs), model.score(xs, test[target])), saved)


def chance(then, now):
    if pd.api.types.is_numeric_dtype(then):
        return stats.ks_2samp(then.dropna(), now.dropna(), method="asymp").pvalue
    counts = pd.concat([then.value_counts(), now.value_counts()], axis=1).fillna(0)
    return stats.chi2_contingency(counts).pvalue


def check(saved, file):
    model, target, train, predictions, score = joblib.load(saved)
    new = pd.read_csv(file)
    xs = inputs(new, [target])
    chances = {name: chance(train[name], new[name]) for name in train}
    chances["predictions"] = chance(pd.Series(predictions), pd.Series(model.predict(xs)))
    print("drifted:", [name for name, p in chances.items() if p < 0.05 / len(chances)])
    print("more missing:", (new.isna().mean() - train.isna().mean()).nlargest(3).to_dict())
    print("score:", score, model.score(xs, new[target]))


if __name__ == "__main__":
    {"fit": fit, "check": check}[sys.argv[1]](*sys.argv[2:])
