"""What the coach says of the models of language."""
