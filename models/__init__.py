"""The mathematics, a file an idea. Arrays go in and arrays come out: no files, no printing.

Begin here, with what many models share: `linear.py` makes guesses, `losses.py` marks them, and
`descent.py` walks downhill. `contract.py` is what every model promises. Then take a folder, in the
course's order: curves, classifiers, trees, unlabelled, networks, pictures, text, agents.
"""
