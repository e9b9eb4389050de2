"""Lines, planes and polynomials. Start with `curve.py`, which fits those of `../linear.py`."""
