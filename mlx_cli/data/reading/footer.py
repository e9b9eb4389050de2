"""Rows under a table that are not part of it: totals, and notes such as its source."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from mlx_cli.data.reading import numbers
from mlx_cli.data.reading.cells import NO_VALUE, Sheet, sample
from mlx_cli.data.reading.header import is_value

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|average|avg|mean|all|overall|summe|gesamt|totale|totaal|suma)"
    r"( ?\(.*\))?:?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(?i)(sources?|notes?)\b.*:|[#*©] ?\S|(generated|exported|printed) |\(\d+ rows?"
)


def footer_rows(
    sheet: Sheet, grid: pl.DataFrame, body: np.ndarray
) -> Iterator[tuple[np.ndarray, str]]:
    """The last rows that are not data, and what they are. A row in doubt stays."""
    end = len(body)
    while end > max(1, len(body) - 20) and _is_remark(sheet, grid, body[:end]):
        end -= 1
    yield body[end:], "notes under the table"
    last = end
    while end > max(2, last - 4) and _is_summary(sheet, grid, body[:end]):
        end -= 1
    yield body[end:last], "totals"


def _cells(grid: pl.DataFrame, row: int) -> dict[int, str]:
    trimmed = ((cell or "").strip() for cell in grid.row(int(row)))
    return {at: cell for at, cell in enumerate(trimmed) if cell not in NO_VALUE}


def _holds_values(column: pl.Series, rows: np.ndarray) -> bool:
    some = sample(column.gather(rows[:50]))
    return sum(map(is_value, some)) > 0.7 * len(some)


def _is_remark(sheet: Sheet, grid: pl.DataFrame, rows: np.ndarray) -> bool:
    """Whether the last row is a few words on their own, set apart from the table."""
    cells = _cells(grid, rows[-1])
    if len(cells) != 1 or grid.width == 1:
        return False
    [(at, words)] = cells.items()
    if is_value(words) or any(_cells(grid, rows[0]).keys() & range(at)):
        return False
    if _REMARK.match(words) and not _REMARK.match(grid[int(rows[0]), at] or ""):
        return True
    lone = 1
    while lone < min(len(rows), 20) and len(_cells(grid, rows[-1 - lone])) == 1:
        lone += 1
    after_gap = lone < len(rows) and rows[-1] - rows[-1 - lone] > lone and rows[1] - rows[0] == 1
    unpadded = sheet.widths is not None and sheet.widths[rows[-1]] == 1
    return " " in words and bool(after_gap or (unpadded and _holds_values(grid[:, at], rows[:-1])))


def _is_summary(sheet: Sheet, grid: pl.DataFrame, rows: np.ndarray) -> bool:
    """Whether the last row sums up those above. A firm called Total is still a row."""
    cells = _cells(grid, rows[-1])
    amounts = [at for at, cell in cells.items() if numbers.is_number(cell)]
    words = [at for at in cells if at not in amounts]
    above = rows[:-1]
    if not words:  # With no label, it takes a gap where one belongs, and every amount adding up.
        gap = 0 not in cells and len(above) > 3 and not grid[:, 0].gather(above).has_nulls()
        sums = (_adds_up(grid[:, at], rows, averages=False) for at in amounts)
        return gap and len(amounts) > 1 and all(sums)
    label = cells[words[0]]
    if not _SUMMARY.fullmatch(label) or grid.width == 1:
        return False
    if (grid[:, words[0]].gather(above).str.strip_chars() == label).any():
        return False
    if len(words) == 1 and _holds_values(grid[:, words[0]], above):
        return True
    while len(above) > 2 and _SUMMARY.fullmatch(grid[int(above[-1]), words[0]] or ""):
        above = above[:-1]
    averages = re.match("(?i)average|avg|mean|overall", label) is not None
    checks = [_adds_up(grid[:, at], np.append(above, rows[-1]), averages) for at in amounts[:20]]
    unsaved = sheet.widths is None and len(cells) == 1  # A workbook's formulas, with no result.
    return any(checks) or (unsaved and label.lower().endswith("total"))


def _adds_up(column: pl.Series, rows: np.ndarray, averages: bool) -> bool:
    both = numbers.readings(column.gather(rows))
    for reading in (both.point, both.comma):
        *values, last = reading.to_numpy()
        if np.isnan(values).all() or not last or last in values[-1:]:
            continue
        if np.isclose(last, np.nansum(values), rtol=2e-3):
            return True
        if averages and np.isclose(last, np.nanmean(values), rtol=1e-2):
            return True
    return False
