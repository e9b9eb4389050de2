"""What is kept of a training: the run, its folder, and its zip file."""
