"""A view is one comparison: the rows of one base model, on one dataset, under one test."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.measuring import common_base
from ta_defense.leaderboard.page.glossary import dataset_title, model_title
from ta_defense.leaderboard.ranking import Ranking, ranking_of
from ta_defense.leaderboard.standings import Standing
from ta_defense.records.schema import STAGES_OF_AUDIT

NEWEST_AUDIT = max(STAGES_OF_AUDIT)
_UNRELATED = "various"
"""This stands for the base model where a view's rows share none."""


@dataclass(eq=False)
class View:
    board: Board
    standings: list[Standing]
    model: str
    """The base model, as the page's address names it."""
    test: str = ""
    """What tells it from the other views of its data and model, as the address names it."""
    test_title: str = ""
    other_samples: list[Ranking] = field(default_factory=list)
    """The transforms that its rows faced on other samples of the same split."""

    @property
    def data(self) -> str:
        return self.board.sample.dataset

    @property
    def has_base(self) -> bool:
        return self.model != _UNRELATED

    @property
    def model_title(self) -> str:
        return model_title(self.model) if self.has_base else "Various models"

    @property
    def title(self) -> str:
        is_alone = not self.has_base and len(self.standings) == 1
        subject = self.standings[0].label if is_alone else self.model_title
        return f"{subject} on {dataset_title(self.data)}"

    def row_of(self, standing: Standing) -> Standing:
        """Find this view's row for a row of one of its other samples."""
        entry = self.board.entry_of(standing.model)
        return next(each for each in self.standings if entry in each.entries)


def views_of(rankings: list[Ranking], against: str | None) -> list[View]:
    """Return the views, with the most informative first."""
    candidates = [View(board, rows, common_base(rows) or _UNRELATED) for board, rows in rankings]
    views: list[View] = []
    for candidate in sorted(candidates, key=_information, reverse=True):
        if not _join(candidate.board, views, against):
            views.append(candidate)
    alike = defaultdict(list)
    for view in views:
        alike[view.data, view.model].append(view)
    for each in alike.values():
        _name_tests(each)
    return views


def sample_size(board: Board) -> int:
    return len(board.sample.ids if board.attacks else board.transform_ids)


def rows_of(board: Board, count: int) -> str:
    label = board.sample.only_label
    return f"{count:,} {label} rows" if label else f"{count:,} rows"


def _information(view: View) -> tuple[int, ...]:
    board = view.board
    checks = len(board.attacks) or len(_transforms_run(board))
    return board.audit or 0, bool(board.attacks), checks, len(board.entries), sample_size(board)


def _transforms_run(board: Board) -> list[str]:
    return [each.title for each in board.transforms.values() if each.outcomes]


def _join(board: Board, views: list[View], against: str | None) -> bool:
    """Add a board of transforms to the views that have its models. Return whether all had one."""
    if board.attacks or board.sample.is_challenge:
        return False
    left = set(board.entries)
    for view in views:
        if _split_of(view.board) != _split_of(board):
            continue
        if entries := [each for each in board.entries if view.board.entry_of(each.model)]:
            view.other_samples.append(ranking_of(board.narrowed_to(entries), against))
            left -= set(entries)
    return not left


def _split_of(board: Board) -> tuple[object, ...]:
    sample = board.sample
    return sample.dataset, sample.split, sample.only_label, sample.calibrated_to, board.resources


def _name_tests(views: list[View]) -> None:
    """Name the tests of one model on one dataset, with as much as it takes to tell them apart."""
    short = [_test_title(view) for view in views]
    uses: Counter[str] = Counter()
    for view, title in zip(views, short, strict=True):
        sample = view.board.sample
        if short.count(title) > 1:
            title += f", {sample.split}, seed {sample.seed}, {view.board.resources}"
        uses[title] += 1
        view.test_title = title if uses[title] == 1 else f"{title} ({uses[title]})"
        view.test = "-".join(view.test_title.lower().replace(",", "").split())


def _test_title(view: View) -> str:
    board = view.board
    titles = [each.title for each in board.attacks.values()] or _transforms_run(board)
    kind = "attacks" if board.attacks else "parts" if board.sample.is_challenge else "transforms"
    parts = [titles[0] if len(titles) == 1 else f"{len(titles)} {kind}"]
    if not board.sample.is_challenge:
        parts.append(rows_of(board, sample_size(board)))
    if board.attacks:
        older = "older " if board.has_older_audit else ""
        parts.append(f"{older}audit {board.audit}" if board.audit else "no audit")
    return ", ".join(parts)
