from dataclasses import dataclass

from mlx_cli.data.sets import BuiltIn
from mlx_cli.knobs import setting

SERIES: dict[str, BuiltIn] = {}


@dataclass(frozen=True)
class SeriesOptions:
    data: str | None = setting(None, "A file or a built-in set.", metavar="NAME|PATH")
