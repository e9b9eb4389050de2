"""A dated series: from rows in any order to evenly spaced values."""
