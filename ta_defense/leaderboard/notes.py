"""The notes under a table say what a reader must know about its board and its models."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from ta_defense.attacks.recipes import RECIPES
from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.leaderboard.ranking import MOST_POINTS_LOST
from ta_defense.leaderboard.standings import (
    CLEAN,
    FALSE_POSITIVES,
    Standing,
    any_audited,
    any_weak_class,
)
from ta_defense.records.schema import AttackResult, TransformResult
from ta_defense.records.summaries import tried
from ta_defense.support.budget import Limit

SUBSTITUTE_NOTE = "* On substitute resources, so not comparable with published figures."
_WEAK_CLASS_NOTES = (
    "The weak class is the rows outside the class that holds up best under an attack.",
    'Clean, transforms and the lines from "all classes" down count every class.',
)
_CERTIFIED_NOTE = (
    "The certified floor provably survives the attack. The figure above it is a ceiling, which a "
    "better search may lower."
)
_SIDES = {"first": "the first text", "second": "the second text", "both": "both texts"}
_MOST_NAMED = 4
"""The most transforms that a note lists by name."""
_STAGES = {
    "margin": "the same search scored by margin",
    "threat": "a search of every change that the attack may make",
    "labels": "a search that reads only the labels",
    "blind": "a search that does not rank words",
    "random": "random changes",
}
"""What each stage of the audit is, in a note's words."""


def board_notes(board: Board, standings: list[Standing]) -> list[str]:
    notes: list[str] = []
    results = list(board.attacks.values())
    transforms = [board.transforms[name] for name in board.shared_transforms()]
    cells = [cell for standing in standings for cell in standing.cells.values()]
    if any_weak_class(standings):
        notes += _WEAK_CLASS_NOTES
    if any(each.substitute for each in results) or any(each.substitute for each in transforms):
        notes.append(SUBSTITUTE_NOTE)
    if any(cell.certified for cell in cells):
        notes.append(_CERTIFIED_NOTE)
    if stages := sorted({cell.flagged_stage for cell in cells if cell.flagged_stage}):
        scope = ", over all classes" if any_weak_class(standings) else ""
        notes.append(f"! Well below its figure before the audit{scope}.")
        meanings = "; ".join(f"{stage} is {_STAGES[stage]}" for stage in stages if stage in _STAGES)
        notes.append(f"The chief stage broke the most survivors{meanings and ': '}{meanings}.")
    if any(cell.has_cut_audit for cell in cells):
        notes.append("? Not audited to the end.")
    elif any_audited(standings) and any(cell.lacks_audit for cell in cells):
        notes.append("? Not audited.")
    if any(standing.costs for standing in standings):
        notes.append(f"↓ Over {MOST_POINTS_LOST} points worse on clean rows, so in the lower band.")
    notes += false_positive_notes(board, standings)
    if any(cell.seen_in_training for cell in cells):
        notes.append("† The model was trained against this attack.")
    settings = (results[0] if results else transforms[0]).settings
    if "perturb" in settings:
        notes.append(f"Attacks may change {_SIDES.get(str(settings['perturb']))} of each pair.")
    notes += holding_notes(board)
    if protect := settings.get("protect"):
        notes.append(protect_note(str(protect)))
    for key, what in (
        ("query_budget", "queries, before any audit,"),
        ("max_words_changed", "of the words"),
        ("max_edits", "edits of one character"),
    ):
        for limit in sorted({str(r.settings[key]) for r in results if key in r.settings}):
            titles = ", ".join(r.title for r in results if str(r.settings.get(key)) == limit)
            notes.append(f"{titles}: at most {limit.removesuffix('.0')} {what} for each example.")
    notes += _untried_notes(results)
    shared = [board.attacks[attack].title for attack in board.shared_attacks()]
    if len(shared) > 1:
        notes.append(f"All is the share of rows that survive each of {', '.join(shared)}.")
    if len(shared) < sum(tried(result).any() for result in results):
        notes.append(
            f"Ranked on the attacks that every model faced: {', '.join(shared) or 'none'}."
        )
    elif len(shared) > 1 and len(standings) > 1:
        notes.append("Ranked by the mean over the attacks.")
    if tied := sorted({s.place for s in standings if s.ties_with_first and s.place} - {1}):
        notes.append(f"Ranks that tie with the first, by a paired bootstrap: {_ranges(tied)}.")
    if transforms:
        notes.append(_transforms_note(board, transforms))
    if compared := sum(bool(cell.comparison) for cell in cells):
        corrected = f", corrected for {compared:,} comparisons" if compared > 1 else ""
        notes.append(f"A tie could be noise: a paired test at 5%{corrected}.")
    return notes


def _ranges(numbers: list[int]) -> str:
    """Write rising numbers with each run shortened, such as `2 to 4, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda e: e[1] - e[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)


def false_positive_notes(board: Board, standings: list[Standing]) -> Iterator[str]:
    label = board.sample.only_label
    cells = (each.cells.get(FALSE_POSITIVES) for each in standings)
    if rows := max((c.right.shape[1] for c in cells if c and c.right is not None), default=0):
        yield f"False positives are the share of {rows:,} other clean rows taken for {label}."
    if rate := board.sample.calibrated_to:
        yield f"Each threshold was set for {100 * rate:g}% false positives, on separate rows."


def holding_notes(board: Board) -> list[str]:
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


def _transforms_note(board: Board, transforms: list[TransformResult]) -> str:
    if len(transforms) == 1:
        what = f"{transforms[0].title} is a transform"
    else:
        what = f"TextFlint is the mean over {len(transforms)} transforms"
        if len(transforms) <= _MOST_NAMED:
            what += f" ({', '.join(each.title for each in transforms)})"
    rank = "It is not ranked." if board.attacks else "It gives the rank."
    return f"{what} of {len(board.transform_ids):,} rows. Only changed rows count. {rank}"


def _untried_notes(results: list[AttackResult]) -> Iterator[str]:
    for result in results:
        untried = int((~tried(result)).sum())
        if untried == len(result.verdicts):
            yield f"{result.title} can change none of these rows, so it gives no figure."
        elif untried:
            yield f"{result.title} cannot change {untried:,} of the rows, which its figures omit."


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
        names = [each.name for each in some if each.model.base == base]
        others = [each.name for each in standings if each.model.base == base and each not in some]
        if base and len(names) > len(others) + 2:
            exceptions = f" (not {'; '.join(others)})" if others else ""
            names = [f"each row on {base.rpartition('/')[2]}{exceptions}"]
        parts += names
    return "; ".join(parts)


def _listed(attacks: list[str]) -> str:
    *others, last = (RECIPES[name].title if name in RECIPES else name for name in attacks)
    return f"{', '.join(others)} and {last}" if others else last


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
    for entry in standing.entries:
        yield from entry.model.notes
        summaries = (entry.cells or entry.transforms).values()
        if truncated := max((each["truncated"] or 0 for each in summaries), default=0):
            yield f"{truncated:,} of the rows are cut to its token limit"
        for limit in filter(None, (each["stopped_by"] for each in summaries)):
            yield f"{Limit(limit).flag} ended its evaluation, so these are only the first rows"
        if board.attacks.keys() & entry.model.noise_resembles:
            yield f"its training noise resembles {_listed(entry.model.noise_resembles)}"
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
        yield f"it has {points:.1f} points {worse} than {other.name}"
    if standing.is_short_of_audit:
        yield "it lacks an audit that others have, so it is not ranked"
    if standing.has_cut_audit:
        yield "its audit was cut short, so its figures may be too high and it is not ranked"
    if standing.has_several_baselines and standing.baseline is None:
        yield "several rows could be its baseline, so it is compared with none; --against names one"
    if standing.only_predicts:
        yield f"it only ever predicts {standing.only_predicts}, so it is not ranked"
    replayed = False
    for name, result in board.attacks.items():
        if not (cell := standing.cells.get(name)):
            continue
        if cell.lacks_audit:
            yield "not audited, so its figures may be too high"
        if any(audit["saturated"] for audit in cell.audits):
            yield "its outputs are saturated, so the audit has only its labels to follow"
        if any(each["errors"] for each in cell.summaries + cell.audits):
            yield "an example whose attack raised an error never counts as having survived"
        if len(cell.summaries) < len(standing.entries):
            yield f"{result.title} is from {len(cell.summaries)} of its seeds"
        if any(audit["replay_errors"] for audit in cell.audits):
            yield "a row on which a replayed text got no answer has not survived the replay"
        replayed |= any(audit["replayed_from"] for audit in cell.audits)
    if replayed:
        yield "replay tries the texts that broke the models evaluated with it, and is not ranked"
