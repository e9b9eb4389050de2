"""Brute force: try every move and every reply. Here it only examines. Lesson: self-play."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from jaxtyping import Float, Int

from mlx_models.agents.boardgames import BoardGame, Positions, distinct, joined, pick, prize

Player: TypeAlias = Callable[[Positions], Int[np.ndarray, " positions"]]  # It chooses moves.


def minimax(
    game: BoardGame, positions: Positions, depth: int
) -> Float[np.ndarray, "positions moves"]:
    """1 for a move that forces a win within `depth` moves, -1 for one that allows a loss, or 0."""
    children, came_from = game.branch(positions)
    worth, going = np.array(prize(children)), ~children.terminated
    if depth > 1 and going.any():
        replies, places = distinct(pick(children, going))
        worth[going] = -minimax(game, replies, depth - 1).max(axis=1)[places]  # Their best.
    values = np.full(positions.legal_action_mask.shape, -np.inf)
    values[came_from] = worth
    return values


def any_best(
    values: Float[np.ndarray, "positions moves"], luck: np.random.Generator
) -> Int[np.ndarray, " positions"]:
    """Ties are broken at random."""
    best = values == values.max(axis=1, keepdims=True)
    return np.argmax(best * (1 + luck.random(values.shape)), axis=1)


def examiner(game: BoardGame, luck: np.random.Generator) -> Player:
    return lambda positions: any_best(minimax(game, positions, game.foresight), luck)


def match(
    game: BoardGame, player: Player, opponent: Player, games: int
) -> Float[np.ndarray, " games"]:
    """1 for each game won, 0 for a draw and -1 for a loss. The player starts the first half."""
    empty = game.start(games // 2)
    positions = joined([empty, game.after(empty, opponent(empty))])
    results, going, sign = np.zeros(games), np.arange(games), 1
    while len(going):
        positions = game.after(positions, (player if sign > 0 else opponent)(positions))
        results[going] += sign * prize(positions)
        going, sign = going[~positions.terminated], -sign
        positions = pick(positions, ~positions.terminated)
    return results


def every_game(game: BoardGame, player: Player) -> Float[np.ndarray, " games"]:
    """The result of each game that anyone could play against it, good or bad, first or second."""
    empty, results, sign = game.start(1), [], 1
    positions = joined([empty, game.branch(empty)[0]])
    while len(positions.terminated):
        mine = sign > 0
        positions = game.after(positions, player(positions)) if mine else game.branch(positions)[0]
        results.append(sign * prize(positions)[positions.terminated])
        positions, sign = pick(positions, ~positions.terminated), -sign
    return np.concatenate(results)
