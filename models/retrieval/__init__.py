"""The tutor, which finds the passage that answers a question. Start with `encoder.py`."""
