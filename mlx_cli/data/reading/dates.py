"""Dates as people write them, turned into days since 1970."""

import re

import numpy as np
import polars as pl

from mlx_cli.data.reading.cells import NO_VALUE, Cells, Sheet, quoted, sample, without
from mlx_cli.data.table import Format

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = (
    "jan january|feb february|mar march|apr april|may|jun june|jul july|aug august"
    "|sep sept september|oct october|nov november|dec december"
)
_MONTH_NUMBERS = {
    name: number for number, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()
}
_PART = "[0-9]{1,4}|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?P<a>{_PART})(?:st|nd|rd|th)?(?P<mark>[-/. ]|[.,] )"
    rf"(?:(?P<b>{_PART})(?:st|nd|rd|th)?(?:[-/. ]|[.,] ))?(?P<c>[0-9]{{1,4}})"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))?[ \u202f]?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<zone>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_EXCEL_1970 = 25_569  # Spreadsheets count days from the end of 1899.
_date = re.compile(_DATE)


def is_date(cell: str) -> bool:
    """Whether a cell is shaped like a date. It may still be the 31st of February."""
    found = _date.match(cell.strip().lower()) if len(cell) < 60 else None
    if not found:
        return False
    a, mark, b, c = found.group("a", "mark", "b", "c")
    if b is None:  # A month: 2024-03, 03/2024 or March 2024.
        return a.isalpha() or (mark in "-/" and sorted(map(len, (a, c))) == [2, 4])
    if a.isalpha() or b.isalpha():
        return True
    # Not 12 34 56, or a version such as 1.2.10.
    return mark != " " and (4 in (len(a), len(c)) or mark == "/" or len(a + b + c) == 6)


def readings(text: pl.Series, year_first: bool = False) -> pl.DataFrame:
    """Each cell's `text`, and its days read as `dmy` and as `mdy`: null where it does not fit."""
    if (days := _iso_days(text)) is None:
        text = without(text, NO_VALUE)
        days = _iso_days(text)
    cells = text.to_frame("text")
    if days is not None:
        return cells.with_columns(dmy=days, mdy=days)
    compact = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"
    spelled = pl.col("text").str.to_lowercase().str.replace(compact, "$1-$2-$3")
    parts = cells.unique().with_columns(parts=spelled.str.extract_groups(_DATE)).unnest("parts")
    a, b = pl.col("a"), pl.col("b")
    ymd = (a.str.contains("^[0-9]{4}$") | year_first).fill_null(False)
    both = parts.select(
        "text",
        dmy=_days(ymd, month_first=a.str.contains("[a-z]")),
        mdy=_days(ymd, month_first=~b.str.contains("[a-z]")),
    )
    return cells.join(both, on="text", how="left", maintain_order="left")


def _iso_days(text: pl.Series) -> pl.Series | None:
    """The quick way, for a column of 2024-04-25 or 2024-04-25 13:30:00."""
    found = re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])[\d:.]{8,}(Z?))?", "".join(sample(text)[:1]))
    if not found or not text.str.contains("^[0-9]{4}-").all():
        return None
    if found[1]:
        pattern = f"%Y-%m-%d{found[1]}%H:%M:%S%.f{found[2]}"
        days = text.str.to_datetime(pattern, time_unit="us", strict=False).dt.epoch("us") / 86_400e6
    else:
        days = text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)
    return days if days.null_count() == text.null_count() else None


def _days(ymd: pl.Expr, month_first: pl.Expr) -> pl.Expr:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    no_day = b.is_null()
    year = pl.when(ymd).then(a).otherwise(c)
    month = pl.when(no_day & ymd).then(c).when(no_day | (month_first & ~ymd)).then(a).otherwise(b)
    day = pl.when(no_day).then(pl.lit("1")).when(ymd).then(c).when(month_first).then(b).otherwise(a)
    century = pl.when(year < "50").then(pl.lit("20")).otherwise(pl.lit("19"))
    digits = year.str.len_bytes()
    year = pl.when(digits == 4).then(year).when((digits == 2) & ~no_day).then(century + year)
    month = month.replace({name: str(number) for name, number in _MONTH_NUMBERS.items()})
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    return date.cast(pl.Float64) + _seconds() / 86_400


def _seconds() -> pl.Expr:
    """The time of day. One with a zone is moved to UTC, so that moments keep their order."""
    hour, minute, second, zone, zone_minute = (
        pl.col(part).cast(pl.Float64).fill_null(0)
        for part in ("hour", "minute", "second", "zone", "zone_minute")
    )
    half = pl.col("half")
    clock = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = (60 * zone + zone_minute) * pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    return pl.when(hour <= 24).then(60 * (60 * clock + minute - offset) + second)


def strays(both: pl.DataFrame) -> pl.Series:
    return both["text"].is_not_null() & both["dmy"].is_null() & both["mdy"].is_null()


def read_dates(
    cells: Cells, both: pl.DataFrame, stored: Format | None = None, order: str | None = None
) -> tuple[np.ndarray, Format]:
    """Settle on one order. `order` is the user's word, and `stored` is how a run read its data."""
    if strays(both).any():
        both = _with_day_counts(cells, both)
    if (unread := strays(both)).any():
        raise cells.stray(unread, "is not a date")
    order = order or _order(cells, both, stored)
    days = both["mdy" if order == "mdy" else "dmy"]
    if (unfit := days.is_null() & both["text"].is_not_null()).any():
        first = "month" if order == "mdy" else "day"
        cure = "Write every date in the column the same way. 2024-04-25 is never in doubt."
        raise cells.problem(unfit, f"does not put the {first} first, as the column does", cure)
    return days.to_numpy(writable=True), Format("date", date=order)


def _with_day_counts(cells: Cells, both: pl.DataFrame) -> pl.DataFrame:
    """A date that has lost its formatting in a spreadsheet shows as a number such as 45407."""
    counts = both["text"].str.contains(r"^[1-6][0-9]{4}(\.[0-9]{5,}|\.[0-9]{1,2})?$")
    if not counts.any():
        return both
    cells.note("has numbers for dates, which were read as a spreadsheet's count of days")
    days = pl.when(counts).then(pl.col("text").cast(pl.Float64, strict=False) - _EXCEL_1970)
    return both.with_columns(dmy=pl.coalesce(days, "dmy"), mdy=pl.coalesce(days, "mdy"))


def _orders(both: pl.DataFrame) -> list[str]:
    """The orders that some cell cannot be read without, the better supported first."""
    needs = {
        order: (both[order].is_not_null() & both[other].is_null()).sum()
        for order, other in (("dmy", "mdy"), ("mdy", "dmy"))
    }
    return sorted(filter(needs.__getitem__, needs), key=lambda order: -needs[order])


def _order(cells: Cells, both: pl.DataFrame, stored: Format | None) -> str | None:
    """Ask the column, then the rest of the file, then the run. If none can tell, stop."""
    if own := _orders(both):
        return own[0]
    doubtful = (both["dmy"] != both["mdy"]).fill_null(False)
    if not doubtful.any():
        return None
    if shared := _order_of(cells.sheet):
        return shared
    example = both["text"].filter(doubtful)[0]
    dotted = re.match(r"[0-9]+\.", example)  # Hardly anybody writes 04.25.2024.
    if stored and stored.date in ("dmy", "mdy"):
        if dotted and stored.date == "mdy":
            cells.note(f"was read month first ({quoted(example)}), as in training")
        return stored.date
    if dotted:
        return "dmy"
    if cells.sheet.separator == ";":
        cells.note(f"was read day first ({quoted(example)}), as is usual in files with semicolons")
        return "dmy"
    cure = f"Add {cells.option('date:dmy')} for day first, or {cells.option('date:mdy')}."
    fault = "could have the day or the month first"
    raise cells.problem(doubtful, fault, cure if cells.retypable else "Write it as in 2024-04-25.")


def _order_of(sheet: Sheet) -> str | None:
    """The order of the file's other dates, if they agree."""
    if "order" not in sheet.habits:
        samples = (sample(text) for text in sheet.columns.values())
        dated = (pl.Series(each) for each in samples if each and all(map(is_date, each)))
        orders = {order for each in dated for order in _orders(readings(each))}
        sheet.habits["order"] = orders.pop() if len(orders) == 1 else None
    return sheet.habits["order"]
