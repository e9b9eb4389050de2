"""A plain neural network, `mlp.py`, and what every network shares."""
