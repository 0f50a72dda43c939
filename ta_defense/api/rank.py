"""`rank` turns result records into a leaderboard."""

from collections.abc import Sequence
from pathlib import Path

from ta_defense.leaderboard.boards import boards_of
from ta_defense.leaderboard.formats import FORMATS, render
from ta_defense.records.finding import records_in
from ta_defense.records.schema import Record
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.patching import collector_paused
from ta_defense.support.progress import say


@collector_paused()
def rank(
    paths: str | Path | Sequence[str | Path] = (),
    format: str = "table",
    *,
    detail: bool = False,
    together: bool = False,
    examples: int = 0,
    against: str | Path | None = None,
) -> str:
    """Return the leaderboard of records, or of folders of them (by default `./results`), as text.

    `format` is `table`, `md`, `latex`, `csv`, `json` or `html`. `detail` adds tables of each gain,
    attack, class and transform. `together` ranks all base models in one table. `examples` puts that
    many of each attack's successes on the page. `against` names the baseline of the models whose
    own cannot be found.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if examples < 0 or (examples and format != "html"):
        raise InputError("--examples is how many attacks to show, and needs --format html.")
    baseline = None if against is None else str(against)
    boards = boards_of(_labelled(records_in(paths)))
    return render(boards, format, detail, examples, baseline, together)


def _labelled(records: list[tuple[Record, Path]]) -> list[tuple[Record, Path]]:
    """Leave out the records of scans with no labels, in which every model is always right."""
    labelled = [each for each in records if not each[0].sample.own_answers]
    reason = "are of data with no labels, and so show no accuracy"
    if not labelled:
        raise InputError(f"These records {reason}. Read the scan's page, or scan labelled data.")
    if left_out := len(records) - len(labelled):
        say(f"Left out {left_out:,} records, which {reason}.")
    return labelled
