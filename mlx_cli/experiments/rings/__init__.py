"""`mlx rings`: search a table of cases, and lay out the evidence against each ring."""
