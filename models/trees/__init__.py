"""One tree of questions, and many. Start with `tree.py`."""
