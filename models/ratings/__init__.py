"""Recommending from who liked what. Start with `factorisation.py`."""
