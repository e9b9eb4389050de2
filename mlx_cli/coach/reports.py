"""What to know before sending a report to someone."""

from mlx_cli.coach.finding import Finding, Rank, finding
from mlx_cli.experiments.crowds import CROWD
from mlx_cli.reporting.dossier import Dossier
from mlx_cli.words import count, listing


def findings(dossier: Dossier) -> list[Finding]:
    return [_privacy(dossier), *_doubts(dossier)]


def _privacy(dossier: Dossier) -> Finding:
    if dossier.careful.with_rows:
        return finding("shows-rows", "responsibility/report-with-rows", Rank.WARNING)
    also = ["responsibility/report-withheld"] if dossier.careful.secrets else []
    return finding("no-rows", "responsibility/report-no-rows", Rank.STORY, also=also, crowd=CROWD)


def _doubts(dossier: Dossier) -> list[Finding]:
    if not (codes := [each.code for each in dossier.warnings]):
        return []
    return [
        finding(
            "has-warnings",
            "responsibility/report-warnings",
            Rank.STORY,
            attempt=f"mlx runs show {dossier.run.id}",
            warnings=count(len(codes), "warning"),
            codes=listing(list(dict.fromkeys(codes))),
        )
    ]
