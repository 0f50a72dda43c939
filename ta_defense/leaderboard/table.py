"""A table holds words and figures, before any format's markup, and can be cut to a page's width."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    """What the figures are."""
    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)
    """The columns that name a row. They align on the left, and come before all figures."""
    answer: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What a reader must know about these rows."""
    legend: Sequence[str] = ()
    """What its marks and terms mean. Tables that are printed together say each of these once."""
    short_titles: Mapping[str, str] = field(default_factory=dict)
    """What to call a column where there is no room for its title."""
    commands: Sequence[str | None] = ()
    """For each row, the command that reproduces it. Empty if no command is known."""

    def widths(self, measure: Callable[[str], float]) -> list[float]:
        return [max(map(measure, set(each))) for each in zip(self.header, *self.rows, strict=True)]

    def with_columns(self, kept: Sequence[int]) -> "Table":
        header, *rows = ([row[index] for index in kept] for row in (self.header, *self.rows))
        return replace(self, header=header, rows=rows)

    def without_empty_columns(self) -> "Table":
        filled = [any(row[index] for row in self.rows) for index in range(len(self.header))]
        return self.with_columns([index for index, is_filled in enumerate(filled) if is_filled])

    def abbreviated(self) -> "Table":
        """Return the table with its short titles, and with a note that explains them."""
        if not self.short_titles:
            return self
        names = (
            f"{short} is {title}".replace("*", "") for title, short in self.short_titles.items()
        )
        header = [self.short_titles.get(title, title) for title in self.header]
        return replace(self, header=header, notes=[f"{', '.join(names)}.", *self.notes])

    def panels(self, widths: Sequence[float], room: float) -> list["Table"]:
        """Share the columns of figures out among tables that fit, each with the rows' names."""
        names = list(range(max(self.text_columns) + 1))
        groups: list[list[int]] = [[]]
        for index in range(len(names), len(self.header)):
            if groups[-1] and sum(widths[each] for each in (*names, *groups[-1], index)) > room:
                groups.append([])
            groups[-1].append(index)
        return [self.with_columns(names + group) for group in groups]
