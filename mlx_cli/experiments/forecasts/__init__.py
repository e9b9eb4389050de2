"""Scoring, drawing and using a forecaster."""
