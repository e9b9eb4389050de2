"""Attention: each token gathers what it needs from the others. Lesson: attention.

A token asks with its query, every token answers with its key, and the better the two match, the
larger the share that it takes of that token's value. Several heads do this side by side, each on
its own slice of the token's numbers.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

# Far enough below any real match that its share rounds to nothing. Minus infinity would do the
# same, but gives NaN for a token that may look at nobody.
FORBIDDEN = -1e30


def shares(
    queries: Float[Array, "*batch askers size"],
    keys: Float[Array, "*batch tokens size"],
    allowed: Bool[Array, "... #askers tokens"],
) -> Float[Array, "*batch askers tokens"]:
    """The attention weights: how each asker divides itself among the tokens it may look at."""
    # Longer lists make larger dot products. The square root keeps the softmax from saturating.
    matches = queries @ keys.swapaxes(-1, -2) / queries.shape[-1] ** 0.5
    return jax.nn.softmax(jnp.where(allowed, matches, FORBIDDEN), axis=-1)


def attend(
    queries: Float[Array, "*batch askers size"],
    keys: Float[Array, "*batch tokens size"],
    values: Float[Array, "*batch tokens size"],
    allowed: Bool[Array, "... #askers tokens"],
) -> tuple[Float[Array, "*batch askers size"], Float[Array, "*batch askers tokens"]]:
    """Each asker's blend of the values, and the shares in which they were blended."""
    weights = shares(queries, keys, allowed)
    return weights @ values, weights


def split_heads(
    xs: Float[Array, "*batch tokens width"], heads: int
) -> Float[Array, "*batch heads tokens size"]:
    """Give each head its own slice of every token's numbers."""
    return xs.reshape(*xs.shape[:-1], heads, -1).swapaxes(-2, -3)


def join_heads(xs: Float[Array, "*batch heads tokens size"]) -> Float[Array, "*batch tokens width"]:
    """Lay what the heads gathered side by side again."""
    side_by_side = xs.swapaxes(-2, -3)
    return side_by_side.reshape(*side_by_side.shape[:-2], -1)
