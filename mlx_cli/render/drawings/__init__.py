"""Every other kind of view, drawn for the terminal."""
