"""The notes under a table say what a reader must know about its board and its models."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ta_defense.attacks.recipes import RECIPES
from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.leaderboard.figures import percent
from ta_defense.leaderboard.standings import CLEAN, FALSE_POSITIVES, Standing
from ta_defense.records.schema import AttackResult, TransformGroup
from ta_defense.records.summaries import tried
from ta_defense.support.budget import Limit
from ta_defense.support.text import listed

SUBSTITUTE_NOTE = "* On substitute resources, so not comparable with published figures."
CERTIFIED_NOTE = (
    "A certified floor provably survives the attack. The audited figure is a ceiling, which a "
    "better search may lower."
)
OLDER_AUDIT_NOTE = (
    "Audit 1 is the older, kinder audit. Its figures may be too high, and do not compare with "
    "those of today's audit."
)
_SIDES = {"first": "the first text", "second": "the second text", "both": "both texts"}
_MOST_NAMED = 4
"""The most transforms that a note lists by name."""


def board_notes(board: Board, standings: list[Standing]) -> list[str]:
    """Say what holds for all of a board's rows, however they are shown."""
    results = list(board.attacks.values())
    shown = board.shared_transforms() if board.has_summary() else board.transforms
    transforms = [board.transforms[name] for name in shown]
    notes = [OLDER_AUDIT_NOTE] if board.has_older_audit else []
    if any(each.substitute for each in results) or any(each.substitute for each in transforms):
        notes.append(SUBSTITUTE_NOTE)
    notes += false_positive_notes(board, standings)
    settings = [each.settings for each in results] or [each.settings for each in transforms]
    for side in sorted({str(each["perturb"]) for each in settings if "perturb" in each}):
        notes.append(f"Attacks may change {_SIDES.get(side)} of each pair.")
    notes += _holding_notes(board)
    notes += map(protect_note, sorted({str(s["protect"]) for s in settings if s.get("protect")}))
    notes += _limit_notes(results)
    notes += _untried_notes(results)
    shared = [board.attacks[attack].title for attack in board.shared_attacks()]
    if len(shared) < sum(tried(result).any() for result in results):
        notes.append(
            f"Ranked on the attacks that every model faced: {', '.join(shared) or 'none'}."
        )
    return notes + list(_transform_notes(board))


def _limit_notes(results: list[AttackResult]) -> Iterator[str]:
    for key, what in (
        ("query_budget", "queries, before any audit,"),
        ("max_words_changed", "of the words"),
        ("max_edits", "edits of one character"),
    ):
        for limit in sorted({str(r.settings[key]) for r in results if key in r.settings}):
            titles = ", ".join(r.title for r in results if str(r.settings.get(key)) == limit)
            yield f"{titles}: at most {limit.removesuffix('.0')} {what} for each example."


def false_positive_notes(board: Board, standings: list[Standing]) -> Iterator[str]:
    label = board.sample.only_label
    cells = (each.cells.get(FALSE_POSITIVES) for each in standings)
    if rows := max((c.right.shape[1] for c in cells if c and c.right is not None), default=0):
        yield f"False positives are the share of {rows:,} other clean rows taken for {label}."
    if rate := board.sample.calibrated_to:
        yield f"Each threshold was set for {100 * rate:g}% false positives, on separate rows."


def _holding_notes(board: Board) -> list[str]:
    """Say when a regression model's prediction counts as having held."""
    settings = [each.settings for each in board.attacks.values()]
    settings += [each.settings for each in board.transforms.values()]
    shifts = sorted({float(each["score_shift"]) for each in settings if "score_shift" in each})
    start = "the prediction for the unchanged text"
    if board.sample.is_challenge:
        start += ", or of the label where a row has no original"
    return [f"A prediction holds if it stays within {shift:g} of {start}." for shift in shifts]


def protect_note(setting: str) -> str:
    return f"Kept whole: whatever matches {' or '.join(setting.splitlines())}"


def transform_column_notes(board: Board) -> Iterator[str]:
    """Explain the columns that sum up many transforms."""
    if board.has_summary() and (shared := board.shared_transforms()):
        titles = [board.transforms[name].title for name in shared]
        what = f"TextFlint is the mean over {len(titles)} transforms"
        if len(titles) == 1:
            what = f"{titles[0]} is a transform"
        elif len(titles) <= _MOST_NAMED:
            what += f" ({', '.join(titles)})"
        rank = " It is not ranked." if board.attacks else ""
        yield f"{what} of {len(board.transform_ids):,} rows. Only changed rows count.{rank}"
    evasions = [each for each in board.transforms.values() if each.group is TransformGroup.EVASIONS]
    if evasions and board.has_summary():
        count, rows = len(evasions), len(board.transform_ids)
        yield f"The worst evasion is the lowest of {count}, on {rows:,} rows. It is not ranked."


def _transform_notes(board: Board) -> Iterator[str]:
    for name, result in board.transforms.items():
        if "translators" in result.settings:
            yield f"{result.title} went through {result.settings['translators']}."
        cells = [entry.transforms[name] for entry in board.entries if name in entry.transforms]
        if errors := sum(cell["errors"] for cell in cells):
            yield f"{result.title}: {errors:,} rows raised an error, and count as wrong."


def not_run_notes(board: Board) -> list[str]:
    """Say which transforms some model did not face, with the latest reason for each."""
    titles_by_reason = defaultdict(list)
    for name, result in board.transforms.items():
        cells = [entry.transforms[name] for entry in board.entries if name in entry.transforms]
        reasons = [cell["reason"] for cell in cells if not cell["settings"] and cell["reason"]]
        if reasons:
            titles_by_reason[result.reason or reasons[-1]].append(result.title)
    return [f"{', '.join(titles)} not run: {why}." for why, titles in titles_by_reason.items()]


def _untried_notes(results: list[AttackResult]) -> Iterator[str]:
    for result in results:
        untried = int((~tried(result)).sum())
        if untried == len(result.verdicts):
            yield f"{result.title} can change none of these rows, so it gives no figure."
        elif untried:
            yield f"{result.title} cannot change {untried:,} of the rows, which its figures omit."


def baseline_notes(standings: list[Standing]) -> list[str]:
    """Name the baseline that each row's gains are over."""
    rows_by_baseline = defaultdict(list)
    for standing in standings:
        if standing.baseline:
            rows_by_baseline[standing.baseline].append(standing)
    if not rows_by_baseline:
        return []
    *others, (usual, rows) = sorted(rows_by_baseline.items(), key=lambda each: len(each[1]))
    whose = [f"{each.label} for {_named(some, standings)}" for each, some in others]
    if len(rows) + len(rows_by_baseline) + sum(len(some) for _, some in others) < len(standings):
        whose.append(f"{usual.label} for {_named(rows, standings)}")
    else:
        whose.append(f"{usual.label} for the rest" if others else usual.label)
    return [f"The baseline is {', and '.join(whose)}."]


def certificate_notes(board: Board, standings: list[Standing]) -> list[str]:
    """Give the floor that each certificate proves, on the same rows as the figure that ranks."""
    notes = []
    for standing in standings:
        floors = [
            f"{percent(cell.certified.ranked.rate)} under {result.title}"
            for name, result in board.attacks.items()
            if (cell := standing.cells.get(name)) and cell.certified
        ]
        if floors:
            notes.append(f"{standing.label}: its certified floor is {listed(floors)}.")
    return notes


def model_notes(board: Board, standings: list[Standing]) -> list[str]:
    subset = board.sample.subset
    notes = [f"Sampled from a subset: {subset}."] if subset else []
    models_by_note = defaultdict(list)
    for standing in standings:
        for note in dict.fromkeys(_notes_on(board, standing)):
            models_by_note[note].append(standing)
    return notes + [f"{_named(some, standings)}: {note}." for note, some in models_by_note.items()]


def _named(some: list[Standing], standings: list[Standing]) -> str:
    """Name the rows that a note applies to.

    If it applies to most rows of a base model, name the base model and the exceptions instead, so
    that a long table keeps short notes.
    """
    if len(some) == len(standings) > 1:
        return "Each model"
    parts = []
    for base in dict.fromkeys(each.model.base for each in some):
        names = [each.label for each in some if each.model.base == base]
        others = [each.label for each in standings if each.model.base == base and each not in some]
        if base and len(names) > len(others) + 2:
            exceptions = f" (not {'; '.join(others)})" if others else ""
            names = [f"each row on {base.rpartition('/')[2]}{exceptions}"]
        parts += names
    return "; ".join(parts)


def _titles(attacks: list[str]) -> str:
    return listed([RECIPES[name].title if name in RECIPES else name for name in attacks])


def _unanswered_notes(entry: Entry) -> Iterator[str]:
    summaries = [*entry.cells.values(), *entry.transforms.values()]
    counts: Counter[str] = Counter()
    for each in summaries:
        counts.update(each["unanswered"] or {})
    if entry.transformed and entry.transformed.unanswered:
        counts.update(entry.transformed.unanswered.model_dump())
    if failed := counts["failed_rows"]:
        yield f"failed requests left {failed:,} of its results wrong; the same command tries again"
    if refused := counts["refused_rows"]:
        yield f"refusals left {refused:,} of its results wrong, though no attack succeeded on them"
    if candidates := counts["refused_candidates"]:
        yield (
            f"searches passed over {candidates:,} refused texts, some of them on "
            f"{counts['survivors_with_refusals']:,} of its survivors"
        )
    if others := next(filter(None, (each["other_rows_unanswered"] for each in summaries)), None):
        yield (
            f"its false positives include {others['failed_rows']:,} failed requests and "
            f"{others['refused_rows']:,} refusals"
        )


def _notes_on(board: Board, standing: Standing) -> Iterator[str]:
    if len(standing.entries) > 1:
        yield f"its figures are the mean of {len(standing.entries)} training seeds"
    for entry in standing.entries:
        yield from entry.model.notes
        summaries = (entry.cells or entry.transforms).values()
        if truncated := max((each["truncated"] or 0 for each in summaries), default=0):
            yield f"{truncated:,} of the rows are cut to its token limit"
        for limit in filter(None, (each["stopped_by"] for each in summaries)):
            yield f"{Limit(limit).flag} ended its evaluation, so these are only the first rows"
        if board.attacks.keys() & entry.model.noise_resembles:
            yield f"its training noise resembles {_titles(entry.model.noise_resembles)}"
        yield from _unanswered_notes(entry)
        if entry.model.randomised:
            yield "it is randomised, so an attack's verdict is the majority of fresh draws"
        if calibration := entry.model.calibration:
            yield (
                f"it flags from a margin of {calibration.margin:.4g} in logits, which flags "
                f"{calibration.false_positives:,} of {calibration.rows:,} {calibration.source} rows"
            )
    for column, other in standing.costs.items():
        points = 100 * abs(standing.cells[column].figure.rate - other.cells[column].figure.rate)
        worse = "less clean accuracy" if column == CLEAN else "more false positives"
        yield f"it has {points:.1f} points {worse} than {other.label}"
    if standing.is_short_of_audit:
        yield "it lacks an audit that others have, so it is not ranked"
    if standing.has_cut_audit:
        yield "its audit was cut short, so its figures may be too high and it is not ranked"
    if standing.has_several_baselines and standing.baseline is None:
        yield "several rows could be its baseline, so it is compared with none; --against names one"
    if standing.only_predicts:
        yield f"it only ever predicts {standing.only_predicts}, so it is not ranked"
    yield from _attack_notes(board, standing)


def _attack_notes(board: Board, standing: Standing) -> Iterator[str]:
    summaries = [each for cell in standing.cells.values() for each in cell.summaries]
    if cut := sum(each["cut_short"] for each in summaries):
        yield f"{cut:,} of its survivors had their search cut short by budget"
    if any(each["replayed_accuracy"] not in (None, each["audited_accuracy"]) for each in summaries):
        yield "it holds less in replay, which tries the texts that broke the other models"
    for name, result in board.attacks.items():
        if not (cell := standing.cells.get(name)):
            continue
        if cell.lacks_audit:
            yield "not audited, so its figures may be too high"
        if any(audit["saturated"] for audit in cell.audits):
            yield "its outputs are saturated, so the audit has only its labels to follow"
        if any(each["errors"] for each in cell.summaries + cell.audits):
            yield "some attacks raised errors, and those rows do not count as having survived"
        if len(cell.summaries) < len(standing.entries):
            yield f"{result.title} is from {len(cell.summaries)} of its seeds"
        if any(audit["replay_errors"] for audit in cell.audits):
            yield "a row on which a replayed text got no answer has not survived the replay"
