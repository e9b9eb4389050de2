"""Check the trees in an archive before they are used.

LightGBM trusts its own text form: a cut file ends the whole program, and a branch that leads
back to itself is followed for ever.
"""

import json
import re
from itertools import pairwise
from typing import Any

PER_QUESTION = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
ABOUT_QUESTIONS = ("split_gain", "internal_value", "internal_weight", "internal_count")
PER_LEAF = ("leaf_value", "leaf_weight", "leaf_count")
Tree = dict[str, list[float]]


def check(content: bytes) -> None:
    """Raise ValueError unless every walk down every tree ends at a leaf."""
    try:
        text = content.decode()
        sound = _is_sound(text) if text.startswith("tree\n") else _leads_on(json.loads(text))
    except (ValueError, LookupError, ArithmeticError, TypeError):
        sound = False
    if not sound:
        raise ValueError("its trees are damaged")


def _leads_on(nodes: list[Any]) -> bool:
    """A single tree is a JSON list of nodes, and each question leads to two later ones."""
    return all(
        question is None or place < yes < len(nodes) - 1
        for place, (_, _, question, yes, _) in enumerate(nodes)
    )


def _is_sound(text: str) -> bool:
    top, *trees = re.split(r"(?m)^(?=Tree=)", text[: text.index("\nend of trees\n") + 1])
    head = dict(line.partition("=")[::2] for line in top.split("\n"))
    inputs, outputs = int(head["max_feature_idx"]) + 1, int(head["num_tree_per_iteration"])
    return (
        head["tree_sizes"].split() == [str(len(each.encode())) for each in trees]
        and int(head["num_class"]) == outputs > 0
        and len(trees) % outputs == 0
        and all(_is_tree(_numbers(each), inputs) for each in trees)
    )


def _numbers(tree: str) -> Tree:
    lines = (line.split("=") for line in tree.rstrip("\n").split("\n"))
    return {name: [float(each) for each in values.split()] for name, values in lines}


def _is_tree(tree: Tree, inputs: int) -> bool:
    """Questions are numbered from 0 as they were grown, and leaves from -1 downwards."""
    questions, leaves = len(tree["split_feature"]), len(tree["leaf_value"])
    branches = [*enumerate(tree["left_child"]), *enumerate(tree["right_child"])]
    reached = sorted(child for _, child in branches)
    return (
        (tree["num_leaves"], questions + 1, tree["is_linear"]) == ([leaves], leaves, [0])
        and all(len(tree[name]) == questions for name in PER_QUESTION + ABOUT_QUESTIONS)
        and (not questions or all(len(tree[name]) == leaves for name in PER_LEAF))
        and (not questions or reached == [*range(-leaves, 0), *range(1, questions)])
        and all(child < 0 or child > parent for parent, child in branches)
        and all(0 <= column < inputs for column in tree["split_feature"])
        and _has_its_categories(tree)
    )


def _has_its_categories(tree: Tree) -> bool:
    """A question about a category points to a stretch of `cat_threshold`."""
    asked = [at for at, kind in zip(tree["threshold"], tree["decision_type"]) if kind % 2]
    ends = tree.get("cat_boundaries", [0])
    return (
        tree["num_cat"] == [len(ends) - 1]
        and (ends[0], ends[-1]) == (0, len(tree.get("cat_threshold", [])))
        and all(start <= end for start, end in pairwise(ends))
        and all(0 <= at < len(ends) - 1 for at in asked)
    )
