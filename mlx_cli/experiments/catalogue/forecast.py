from mlx_cli.experiments.entry import Entry

ENTRIES: tuple[Entry, ...] = ()
