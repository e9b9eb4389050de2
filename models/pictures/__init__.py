"""Networks that see and draw. Start with `convolution.py`, or with `diffusion.py`."""
