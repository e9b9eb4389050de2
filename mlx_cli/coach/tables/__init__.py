"""What the coach says of the models of tables, and of their answers."""
