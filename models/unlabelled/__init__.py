"""Learning with no answers: clusters, components and odd rows. Start with `kmeans.py`."""
