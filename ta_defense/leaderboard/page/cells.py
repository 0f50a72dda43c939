"""The parts that the page's tables are made of, and the marks that their figures carry."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

from ta_defense.leaderboard.figures import gain_span, percent, points, span
from ta_defense.leaderboard.standings import CLEAN, Cell, Comparison, Standing, Verdict


class Mark(Enum):
    RISE = "▲", "clearly above the baseline"
    FALL = "▼", "clearly below the baseline"
    TIE = "≈", "not clear of the baseline, by a paired test that allows for the many comparisons"
    FLAGGED = "!", "the audit broke many rows that had survived the attack"
    UNAUDITED = "?", "not audited to the end, so it may be too high"
    TRAINED_AGAINST = "†", "the model was trained against this attack"

    def __init__(self, sign: str, meaning: str) -> None:
        self.sign, self.meaning = sign, meaning


_GAIN_MARKS = {Verdict.BETTER: Mark.RISE, Verdict.WORSE: Mark.FALL, Verdict.TIE: Mark.TIE}


@dataclass(frozen=True)
class Gain:
    text: str
    interval: str
    reach: str
    """The interval in short, as how far it reaches to either side."""
    mark: Mark
    tone: str
    """`better`, `worse` or `tie`. A rise in false positives is `worse`."""

    @classmethod
    def of(cls, comparison: Comparison, lower_is_better: bool = False) -> "Gain":
        verdict = tone = comparison.verdict
        if lower_is_better and verdict is not Verdict.TIE:
            tone = Verdict.WORSE if verdict is Verdict.BETTER else Verdict.BETTER
        reach = max(abs(end - comparison.gain) for end in comparison.interval)
        return cls(
            points(comparison.gain),
            gain_span(comparison),
            f"±{percent(reach)}",
            _GAIN_MARKS[verdict],
            tone.value,
        )


@dataclass
class Value:
    """A value is all that one cell of a table shows."""

    text: str = ""
    interval: str = ""
    number: float | None = None
    """What the column is sorted by."""
    marks: list[Mark] = field(default_factory=list)
    gain: Gain | None = None
    lines: list[str] = field(default_factory=list)
    """Small lines under the figure."""
    missing: str = ""
    """Why there is no figure."""
    shade: int = 0

    @classmethod
    def of(cls, cell: Cell, among_audited: bool = False, lower_is_better: bool = False) -> "Value":
        marks = {
            Mark.FLAGGED: cell.flagged_stage,
            Mark.UNAUDITED: cell.has_cut_audit or (among_audited and cell.lacks_audit),
            Mark.TRAINED_AGAINST: cell.seen_in_training,
        }
        return cls(
            percent(cell.ranked.rate),
            span(cell.ranked.interval),
            cell.ranked.rate,
            [mark for mark, applies in marks.items() if applies],
            Gain.of(cell.comparison, lower_is_better) if cell.comparison else None,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.gain or self.lines or self.missing)


@dataclass(frozen=True)
class Column:
    key: str
    """Its name in the page's address, when the table is sorted by it."""
    title: str
    note: str
    values: dict[Standing, Value]
    meaning: str = ""
    """What the key under the table says of it."""
    lower_is_better: bool = False

    @property
    def is_substitute(self) -> bool:
        return self.title.endswith("*")


def marks_in(columns: Iterable[Column]) -> list[Mark]:
    values = [value for column in columns for value in column.values.values()]
    used = {mark for value in values for mark in value.marks}
    used |= {value.gain.mark for value in values if value.gain}
    return [mark for mark in Mark if mark in used]


def baselines_of(standings: list[Standing]) -> list[Standing]:
    """Return the rows that others are compared with."""
    used = {each.baseline for each in standings}
    return [each for each in standings if each in used]


def clean_cells(standings: Iterable[Standing]) -> dict[Standing, Cell]:
    """Return clean accuracy on the largest sample that all share, as small costs need many rows."""
    cells = {each: each.cells[CLEAN] for each in standings if CLEAN in each.cells}
    widest = {each: each.widest_clean for each in cells if each.widest_clean}
    is_shared = len(widest) == len(cells) and len({c.figure.rows for c in widest.values()}) == 1
    return widest if is_shared else cells


def common_seeds(standings: Iterable[Standing]) -> int | None:
    """Return how many training seeds each row has, if all have as many."""
    counts = {len(each.entries) for each in standings}
    return counts.pop() if len(counts) == 1 else None
