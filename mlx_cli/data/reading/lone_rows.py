"""JSON objects -> typed columns, each row read as if it were the only one in its file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlx_cli.data.reading import _letters
from mlx_cli.data.reading.cells import quoted
from mlx_cli.data.reading.lone_cells import DOUBTFUL, BadCell, Cell, CellReader, Reading, spelled
from mlx_cli.data.table import Column, Format, Table
from mlx_cli.errors import Problem, nearest
from mlx_cli.words import listing

LONGEST_CELL, LONGEST_NAME = 10_000, 1000
Record = dict[str, Any]


class BadRow(Problem):
    """A fault in one row, counted from 1, and one column."""

    def __init__(self, row: int, column: str, fault: str, cure: str) -> None:
        super().__init__(f"Row {row}: {fault}", cure)
        self.row, self.column = row, column


@dataclass(frozen=True)
class Rows:
    table: Table  # The inputs.
    ids: list[dict[str, str]]  # For each row, the ids that it came with.


class RowReader:
    def __init__(
        self, formats: dict[str, Format], ids: Sequence[str], missing: tuple[str, ...]
    ) -> None:
        self._readers = {name: CellReader(name, each, missing) for name, each in formats.items()}
        self._ids = [name for name in ids if name not in formats]
        self._names = dict.fromkeys([*formats, *ids])
        self._by_letters = {_letters(name): name for name in self._names}
        # {"address": {"town": ...}} gives the column address.town.
        self._stems = {n[: at + 1] for n in self._by_letters for at, c in enumerate(n) if c == "."}

    def read(self, records: Sequence[Record]) -> Rows:
        """The records' numbers must be spelled as `records.decoder` leaves them."""
        notes: list[str] = []
        rows = list(self._named(records, notes))
        cells = {name: _cells(rows, name) for name in self._readers}
        read = {}
        for name, reader in self._readers.items():
            try:
                read[name] = reader.read(dict.fromkeys(cells[name]), notes)
            except BadCell as bad:
                raise _located(bad, name, cells[name].index(bad.cell)) from None
        columns = {name: self._column(name, cells, read, notes) for name in self._readers}
        ids = {name: _cells(rows, name) for name in self._ids}
        given = [
            {name: spelled(each[at]) for name, each in ids.items() if name in row}
            for at, row in enumerate(rows)
        ]
        return Rows(Table("the request", columns, notes=list(dict.fromkeys(notes))), given)

    def _named(self, records: Sequence[Record], notes: list[str]) -> Iterator[Record]:
        """Each record under the run's own column names."""
        layouts: dict[tuple[str, ...], dict[str, str]] = {}
        unused: dict[str, None] = {}
        for row, record in enumerate(records, 1):
            record = dict(self._flat(record, "")) if self._stems else record
            if (keys := tuple(record)) not in layouts:
                layouts[keys] = self._match(keys, row)
                unused |= dict.fromkeys(key for key in keys if key not in layouts[keys])
            yield {name: record[key] for key, name in layouts[keys].items()}
        if unused:
            notes.append(
                f"Ignored {listing([*map(quoted, unused)])}: not among the model's inputs."
            )

    def _flat(self, record: Record, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            stem = f"{prefix}{key[:LONGEST_NAME]}."
            if isinstance(value, dict) and _letters(stem) in self._stems:
                yield from self._flat(value, _letters(stem))
            else:
                yield prefix + key, value

    def _match(self, keys: tuple[str, ...], row: int) -> dict[str, str]:
        """The column that each key stands for. A forgotten input is a fault, not a gap."""
        found = {key: key for key in keys if key in self._names}
        others, exact, given = [key for key in keys if key not in found], set(found), set(found)
        for key in others:
            name = self._by_letters.get(_letters(key[:LONGEST_NAME]))
            if name is None or name in exact:
                continue
            if name in given:
                fault = f"column {quoted(name)} is given twice, once as {quoted(key)}."
                raise BadRow(row, name, fault, "Give each column one value.")
            found[key] = name
            given.add(name)
        if absent := [name for name in self._readers if name not in given]:
            near = nearest(absent[0], [key[:100] for key in others[:100] if key not in found])
            cure = f"Is it the one called {quoted(near)}? " if near else ""
            fault = f"there is no column {listing([*map(quoted, absent)])}."
            raise BadRow(row, absent[0], fault, f"{cure}Send every input, with null for no value.")
        return found

    def _column(
        self,
        name: str,
        cells: dict[str, list[Cell]],
        read: dict[str, dict[Cell, Reading]],
        notes: list[str],
    ) -> Column:
        reader, own, readings = self._readers[name], cells[name], read[name]
        if reader.format.kind not in ("number", "date"):
            labels = [cell for cell, each in readings.items() if each.value == each.value]
            places = {cell: place for place, cell in enumerate(labels)}
            codes = np.array([places.get(cell, -1) for cell in own], np.int32)
            return Column(name, reader.format, codes, [spelled(each).strip() for each in labels])
        values = np.array([readings[cell].value for cell in own])
        for habit, rows in self._doubts(name, cells, read).items():
            try:
                settled = reader.read(dict.fromkeys(own[row] for row in rows), notes, habit)
            except BadCell as bad:
                raise _located(bad, name, next(r for r in rows if own[r] == bad.cell)) from None
            values[rows] = [settled[own[row]].value for row in rows]
        return Column(name, reader.format, values)

    def _doubts(
        self, name: str, cells: dict[str, list[Cell]], read: dict[str, dict[Cell, Reading]]
    ) -> dict[str | None, list[int]]:
        """The rows where this column could be read two ways, by what their other cells show."""
        rows: dict[str | None, list[int]] = defaultdict(list)
        if doubtful := {cell for cell, each in read[name].items() if each.shows == DOUBTFUL}:
            kind = self._readers[name].format.kind
            fellows = [other for other, each in self._readers.items() if each.format.kind == kind]
            for row in (row for row, cell in enumerate(cells[name]) if cell in doubtful):
                shown = {read[other][cells[other][row]].shows for other in fellows} - {"", DOUBTFUL}
                rows[shown.pop() if len(shown) == 1 else None].append(row)
        return rows


def _cells(rows: list[Record], name: str) -> list[Cell]:
    return [_cell(row.get(name), name, at) for at, row in enumerate(rows, 1)]


def _cell(value: Any, name: str, row: int) -> Cell:
    if isinstance(value, (str, bytes)):
        if len(value) <= LONGEST_CELL:
            return value
        fault = f"column {quoted(name)} holds more than {LONGEST_CELL:,} characters."
        raise BadRow(row, name, fault, "Send a shorter value.")
    if isinstance(value, (list, dict)):
        fault = f"column {quoted(name)} holds a list or an object."
        raise BadRow(row, name, fault, "Give it one number, text, true, false or null.")
    return "" if value is None else "true" if value else "false"


def _located(bad: BadCell, name: str, at: int) -> BadRow:
    return BadRow(at + 1, name, bad.problem.cause.removeprefix(": "), bad.problem.cure)
