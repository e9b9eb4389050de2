"""Sorting rows into classes. Start with `forms.py`, the ideal chair."""
