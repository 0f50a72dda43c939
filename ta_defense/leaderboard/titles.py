"""Give the titles that the text tables share."""

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import starred
from ta_defense.leaderboard.measuring import common_base
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import CLEAN, EVERY_ATTACK, FALSE_POSITIVES, TEXTFLINT


def title_of(ranking: Ranking) -> str:
    """Name the base model if there is only one, the data, and what sets the table's test apart."""
    board, standings = ranking
    sample, base = board.sample, common_base(standings)
    data = f"the challenge {sample.dataset}"
    if not sample.is_challenge:
        count = len(sample.ids if board.attacks else board.transform_ids)
        kind = f"{sample.only_label} rows" if sample.only_label else "rows"
        data = f"{count:,} {kind} of {sample.dataset} {sample.split}"
    title = f"{base} on {data}" if base else f"On {data}"
    if not board.attacks and board.has_summary():
        return f"{title}, under {columns_of(board)[TEXTFLINT]}"
    return f"{title}, by the older, kinder audit" if board.has_older_audit else title


def columns_of(board: Board) -> dict[str, str]:
    """Return the title of each column of figures, by the key of its cells."""
    titles = {CLEAN: "Clean"}
    if any(entry.false_positives is not None for entry in board.entries):
        titles[FALSE_POSITIVES] = "False positives"
    titles |= {name: starred(each.title, each.substitute) for name, each in board.attacks.items()}
    if len(board.shared_attacks()) > 1:
        titles[EVERY_ATTACK] = "All attacks"
    if shared := board.shared_transforms():
        title = "TextFlint" if len(shared) > 1 else board.transforms[shared[0]].title
        substitute = any(board.transforms[name].substitute for name in shared)
        titles[TEXTFLINT] = starred(title, substitute)
    return titles


def measure_of(board: Board) -> str:
    return "accuracy" if board.sample.task == "classification" else "predictions that held"
