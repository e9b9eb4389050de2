"""Where a model trains: one processor, the many in a machine, or those of many machines."""
