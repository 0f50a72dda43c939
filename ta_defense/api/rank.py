"""`rank`: from result records to a leaderboard."""

from collections.abc import Sequence
from pathlib import Path

from ta_defense.errors import InputError, unknown
from ta_defense.leaderboard.boards import boards_of
from ta_defense.leaderboard.formats import FORMATS
from ta_defense.record import RESULTS, read_record


def rank(
    paths: str | Path | Sequence[str | Path] = (), format: str = "table", *, detail: bool = False
) -> str:
    """The leaderboard of records, or of folders of them (by default `./results`), as text.

    `format` is `table`, `md` or `json`. `detail` adds a table with a row for each transform.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    places = [Path(paths)] if isinstance(paths, str | Path) else [*map(Path, paths)] or [RESULTS]
    files = []
    for place in places:
        found = [place] if place.is_file() else sorted(place.rglob("*.json"))
        if not found:
            raise InputError(
                f"There are no result records in {place}. Make some: ta-defense eval --attacks all"
            )
        files += found
    return FORMATS[format](boards_of([read_record(file) for file in files]), detail)
