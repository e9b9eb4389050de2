"""Forecasts from a dated series. Start with `lags.py`, then `forecast.py`."""
