"""Using a trained recommender: to recommend, to explain, and to score."""
