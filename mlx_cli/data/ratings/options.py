from dataclasses import dataclass

from mlx_cli.data.sets import BuiltIn
from mlx_cli.knobs import setting

RATINGS: dict[str, BuiltIn] = {}


@dataclass(frozen=True)
class RatingsOptions:
    data: str | None = setting(None, "A file or a built-in set.", metavar="NAME|PATH")
