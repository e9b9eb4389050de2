"""scikit-surprise's SVD on MovieLens: python recommender.py RATINGS.csv [default|careful] [SEED].

Its default settings lose to a bias-only baseline. The careful ones train longer, with more penalty.
"""

import sys

from surprise import SVD, Dataset, Reader, accuracy
from surprise.model_selection import train_test_split

SETTINGS = {
    "default": {},
    "careful": {"n_factors": 100, "n_epochs": 50, "lr_all": 0.01, "reg_all": 0.1},
}
path, recipe, seed = [*sys.argv[1:], *["careful", "0"][len(sys.argv) - 2 :]]
reader = Reader(
    line_format="user item rating timestamp", sep=",", skip_lines=1, rating_scale=(0.5, 5)
)
train, test = train_test_split(Dataset.load_from_file(path, reader), 0.2, random_state=int(seed))
model = SVD(random_state=int(seed), **SETTINGS[recipe]).fit(train)
print(accuracy.rmse(model.test(test), verbose=False))
