"""Models of language. Start with `ngram.py`, then `attention.py` and `transformer.py`."""
