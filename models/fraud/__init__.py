"""People who meet too often. Start with `meetings.py`, then `rings.py`."""
