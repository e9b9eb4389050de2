"""The same views, drawn by Matplotlib for --plot."""
