"""Comparing new rows with those that a run learned from. Lesson: drift."""
