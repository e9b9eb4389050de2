"""Learning to act. Start with `bellman.py`, then `qlearn.py` and `dqn.py`."""
