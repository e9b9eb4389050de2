"""Tables of who played which role in which case, for `mlx rings`."""
