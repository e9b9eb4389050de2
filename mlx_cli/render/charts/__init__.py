"""A chart, from its axes to its strokes in the terminal."""
