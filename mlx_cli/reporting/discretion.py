"""What a page must not say unasked. Lesson: responsibility.

A run's stored words never quote a row, but they may name a label that only one row has, a
threshold that lies beside one row's value, or a folder on the writer's machine.
"""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PureWindowsPath
from typing import Any

from mlx_cli import course
from mlx_cli.coach.finding import Finding, Rank, finding
from mlx_cli.experiments.run import Run

CROWD = 5  # Nothing is said about fewer rows than this.
WITHHELD = "[withheld]"
# The notes that only count things or name columns. Any other may quote a cell or name a file.
_COUNTING = re.compile(
    r"(Set aside|Left out) [\d,]+ rows? with no "
    r"|(Skipped|Found fewer than \d+ cells on) (line|row)s? \d"
    r"|Kept [\d,]+ empty row|Left out .*; --use|There is no header|This model takes one input"
    r"|In .*, the rarest labels count as one|[\w ]+ the rows of [\d,]+ |Found no value for \d"
    r"|Read .* as the rating;"
)


@dataclass(frozen=True)
class Discretion:
    run: Run
    with_rows: bool

    @cached_property
    def learned_from(self) -> int:
        """About how many rows the recipe's shares are shares of. It errs on the low side."""
        run, sizes = self.run, re.findall(r"(?:^|, )([\d,]*\d) ", self.run.origin.summary)
        whole, *apart = [int(size.replace(",", "")) for size in sizes] or [0]
        if not run.scores.held_out:
            return run.scores.rows
        # Rows that had no answer are counted in the whole, but were never learned from.
        usable = min(whole, round(run.scores.rows / (run.given.get("test") or 0.2)))
        return max(usable - sum(apart), 1)

    def can_name(self, share: float) -> bool:
        """Whether a label with this share of the training rows may appear."""
        return self.with_rows or round(share * self.learned_from) >= CROWD

    @cached_property
    def secrets(self) -> list[tuple[str, str]]:
        """Each label that too few rows have, after its column's name."""
        recipe = self.run.recipe
        columns = [*recipe.get("inputs", []), recipe.get("target")]
        rare = [
            (column["name"], label)
            for column in columns
            if isinstance(column, dict)
            for label, share in zip(_labels(column), column.get("shares", []))
            if label and not self.can_name(share)
        ]
        return sorted(rare, key=lambda secret: -len(secret[1]))

    @cached_property
    def _paths(self) -> list[str]:
        paths = [self.run.origin.path or "", *typed_files(self.run).values()]
        return [path for path in paths if len(PureWindowsPath(path).parts) > 1]

    def text(self, text: str) -> str:
        for path in self._paths:
            text = text.replace(path, bare(path))
        for column, label in self.secrets:
            text = _without(column, label, text) if label in text else text
        return text

    def lines(self, lines: list[str]) -> list[str]:
        """A rare label's weight is all but that row's answer, so its whole line goes."""
        kept = [line for line in lines if self.text(line) == line]
        return kept + [f"({WITHHELD}: lines about rare labels)"] * (0 < len(kept) < len(lines))

    def finding(self, found: Finding) -> Finding:
        """Suggested commands go, since they name files, and the reader has no mlx to run them."""
        if found.code == "first-question" and not self.with_rows:
            passage, (column,) = "responsibility/report-first-question", found.columns
            return finding(found.code, passage, Rank.STORY, columns=[column], column=column)
        return replace(found, text=self.text(found.text), attempt=None)

    def can_repeat(self, note: str) -> bool:
        return self.with_rows or bool(_COUNTING.match(note))


def typed_files(run: Run) -> dict[str, str]:
    """The options that name a file or a folder, as they were typed."""
    knobs = [knob for knob in run.job.entry.all_knobs if re.search("PATH|FILE", knob.metavar)]
    return {knob.name: str(run.given[knob.name]) for knob in knobs if knob.name in run.given}


def bare(path: str) -> str:
    """A name without its folders, whichever way their slashes lean."""
    return PureWindowsPath(path).name or path


def _labels(column: dict[str, Any]) -> list[str]:
    return list(column.get("labels") or column.get("classes") or [])


def _without(column: str, label: str, text: str) -> str:
    """A label such as `3` or `other` is also an ordinary word, so it goes only by its column."""
    word = rf"(?<![a-zA-Z0-9]){re.escape(label)}(?![a-zA-Z0-9]|[.,]\d)"
    if not re.fullmatch(r"[\W\d]{1,3}", label) and label.lower() not in _coachs_words():
        return re.sub(word, WITHHELD, text)
    word = rf"(?<!\d[.,]){word}(?!%| (row|picture|time)s?\b)"
    clause = rf"(?<!\w){re.escape(column)}(?!\w).*?(?=\.\s|$)"
    return re.sub(clause, lambda m: column + re.sub(word, WITHHELD, m[0][len(column) :]), text)


@cache
def _coachs_words() -> set[str]:
    lessons = (path.read_text(encoding="utf-8") for path in course.FOLDER.glob("*.md"))
    coaching = " ".join(text.partition("\n## Coaching")[2] for text in lessons)
    return set(re.findall(r"[a-z]+", coaching.lower()))
