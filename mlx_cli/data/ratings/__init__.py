"""Ratings: a table of who gave what to which, read and split for a recommender."""
