"""Make a board's rows: group the seeds of each recipe, name them, and count their figures."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.leaderboard.standings import (
    CLEAN,
    EVERY_ATTACK,
    FALSE_POSITIVES,
    TEXTFLINT,
    Cell,
    Figure,
    Standing,
)
from ta_defense.records.schema import AttackResult, Transformed
from ta_defense.records.statistics import mean_of_rates
from ta_defense.records.summaries import (
    audits_cut_short,
    certified,
    correct,
    has_several_classes,
    rows_with,
    survivors,
    tried,
)
from ta_defense.records.weak_class import WeakClass


def standings_of(board: Board) -> list[Standing]:
    """Score a board's models by their mean weak-class accuracy under the attacks that all faced.

    A board with no attacks is scored on its transforms. A model that faced none of these has no
    score, nor has one that only ever predicts one class.
    """
    attacks, shared_transforms = board.shared_attacks(), board.shared_transforms()
    ranked = attacks if board.attacks else [TEXTFLINT]
    groups = _seeds_together(board)
    standings = []
    for name, entries in zip(_names(groups), groups, strict=True):
        cells = _clean_cells(board, entries) | _attack_cells(board, entries, attacks)
        transforms = {n: cell for n in board.transforms if (cell := _transformed(entries, n))}
        if shared_transforms and shared_transforms[0] in transforms:
            cells[TEXTFLINT] = _mean_over_transforms([transforms[n] for n in shared_transforms])
        standing = Standing(name, entries, cells, transforms)
        if ranked and cells.keys() >= set(ranked) and not standing.only_predicts:
            standing.overall = _mean_over_attacks([cells[column] for column in ranked])
        standing.widest_clean = _widest_clean(entries, cells.get(CLEAN))
        standings.append(standing)
    _label(standings)
    return standings


def _seeds_together(board: Board) -> list[list[Entry]]:
    """Group the entries that differ only in their training seed."""
    alike: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in board.entries:
        m, audited = entry.model, frozenset(bool(r.audit) for r in entry.results.values())
        training = m.recipe, m.base, m.trained_on, m.training, m.threshold, audited
        alike[entry if m.recipe is None or m.seed is None else training].append(entry)
    groups: list[list[Entry]] = []
    for entries in alike.values():
        # A seed that appears twice is one run evaluated in two ways, or two runs whose records omit
        # the settings in which they differ. Such entries are not averaged.
        repeats = len({entry.model.seed for entry in entries}) < len(entries)
        if repeats:
            groups += [[entry] for entry in entries]
        else:
            groups.append(entries)
    return groups


def _is_named_by_recipe(entries: list[Entry]) -> bool:
    return len(entries) > 1 or entries[0].origin is not None


def _names(groups: list[list[Entry]]) -> list[str]:
    names = []
    for entries in groups:
        model = entries[0].model
        name = model.name
        if _is_named_by_recipe(entries):
            seeds = f"{len(entries)} seeds" if len(entries) > 1 else f"seed {model.seed}"
            name = f"{model.recipe} on {str(model.base).rpartition('/')[2]}, {seeds}"
        names.append(name if model.threshold is None else f"{name} at {model.threshold:g}")
    uses = Counter(names)  # A run trained again has one name for two sets of weights.
    return [
        f"{name} ({entries[0].model.short_identity})" if uses[name] > 1 else name
        for name, entries in zip(names, groups, strict=True)
    ]


def _label(standings: list[Standing]) -> None:
    """Drop the seeds from the names, and the base model if all share it, where no two then meet."""
    shares_base = common_base(standings) is not None
    for standing in standings:
        model = standing.model
        standing.label = standing.name
        if _is_named_by_recipe(standing.entries) and model.threshold is None:
            base = "" if shares_base else f" on {str(model.base).rpartition('/')[2]}"
            standing.label = f"{model.recipe}{base}"
    uses = Counter(each.label for each in standings)
    for standing in standings:
        if uses[standing.label] > 1:
            standing.label = standing.name


def common_base(standings: Sequence[Standing]) -> str | None:
    """Name the base model that every row is, or was trained from, without its owner's name."""
    bases = {each.model.base or each.model.name for each in standings}
    if len(bases) == 1 and any(each.model.base for each in standings):
        return bases.pop().rpartition("/")[2]
    return None


def _cell(right: Sequence[np.ndarray] | np.ndarray) -> Cell:
    stacked = np.asarray(right)
    return Cell(Figure.of_rows(stacked), stacked)


def _class_rows(board: Board, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
    if not board.sample.classes:
        return {}
    classes = np.array(board.sample.classes)[rows]
    return {label: classes == index for index, label in enumerate(board.sample.labels)}


def _clean_cells(board: Board, entries: list[Entry]) -> dict[str, Cell]:
    cells, attacked = {}, [entry for entry in entries if entry.results]
    if attacked and board.sample.task == "classification":
        cells[CLEAN] = _cell([correct(_with_fewest_errors(entry)) for entry in attacked])
        cells[CLEAN].class_rows = _class_rows(board, slice(None))
    if not board.attacks and (clean := _clean_of([entry.transformed for entry in entries])):
        cells[CLEAN] = clean
    flagged = [entry.false_positives for entry in entries if entry.false_positives is not None]
    if len({len(each) for each in flagged}) == 1:
        cells[FALSE_POSITIVES] = _cell(flagged)
    return cells


def _with_fewest_errors(entry: Entry) -> AttackResult:
    attack = min(entry.cells, key=lambda name: entry.cells[name]["errors"])
    return entry.results[attack]


def _clean_of(samples: Sequence[Transformed | None]) -> Cell | None:
    known = [each for each in samples if each]
    if not (rates := [each.clean_accuracy for each in known if each.clean_accuracy is not None]):
        return None
    right = [rows_with(each.clean_outcomes, "h") for each in known]
    # A paired test needs each row's outcome, which a record may omit.
    rows = np.stack(right) if all(map(len, right)) else None
    return Cell(Figure.of(rates, len(known[0].ids)), rows, sample=known[0].ids)


def _widest_clean(entries: list[Entry], clean: Cell | None) -> Cell | None:
    first, *others = samples = [entry.widest for entry in entries]
    if not (first and clean) or len(first.ids) <= clean.figure.rows:
        return None
    return _clean_of(samples) if all(each and each.ids == first.ids for each in others) else None


def _attack_cells(board: Board, entries: list[Entry], shared: list[str]) -> dict[str, Cell]:
    cells = {}
    for name, result in board.attacks.items():
        faced = [entry for entry in entries if name in entry.results]
        if faced and tried(result).any():
            cells[name] = _surviving(board, faced, [name])
            cells[name].summaries = [entry.cells[name] for entry in faced]
    attacked = [entry for entry in entries if entry.results]
    if attacked and len(shared) > 1:
        cells[EVERY_ATTACK] = _surviving(board, attacked, shared)
    return cells


def _surviving(board: Board, entries: list[Entry], attacks: list[str]) -> Cell:
    """Return the cell of the rows that survive every one of the attacks."""
    rows = np.any([tried(board.attacks[name]) for name in attacks], 0)
    by_attack = [[entry.results[name] for entry in entries] for name in attacks]
    results = [result for each in by_attack for result in each]

    def cell_of(kept: list[list[np.ndarray]]) -> Cell:
        right = np.all(kept, 0)
        return replace(
            _cell(right[:, rows]),
            weak_class=WeakClass.of(right, rows, board.sample.classes),
            has_several_classes=has_several_classes(board.sample.classes, rows),
            class_rows=_class_rows(board, rows),
        )

    cell = cell_of([[survivors(result) for result in each] for each in by_attack])
    cell.lacks_audit = not all(result.audit for result in results)
    cell.has_cut_audit = any(map(audits_cut_short, results))
    if any(result.audit for result in results):
        plain = np.all([[survivors(result, False) for result in each] for each in by_attack], 0)
        cell.unaudited = Figure.of_rows(plain[:, rows])
    if all(result.certified for result in results):
        cell.certified = cell_of([[certified(r) | ~tried(r) for r in each] for each in by_attack])
    return cell


def _mean_over_attacks(cells: list[Cell]) -> Cell:
    if len(cells) == 1:
        return cells[0]
    parts = [cell.weak_class for cell in cells if cell.weak_class]
    weak_class = WeakClass.mean_of(parts)
    if len({len(part.rates) for part in parts}) == 1:  # Each seed faced each attack.
        weak_class = replace(weak_class, rates=np.mean([part.rates for part in parts], 0))
    has_several = any(cell.has_several_classes for cell in cells)
    rows = min(cell.figure.rows for cell in cells)
    rates = (
        [fmean(cell.figure.rate for cell in cells)] if has_several else weak_class.rates.tolist()
    )
    return Cell(
        Figure.of(rates, rows),
        weak_class=weak_class,
        has_several_classes=has_several,
        lacks_audit=any(cell.lacks_audit for cell in cells),
        has_cut_audit=any(cell.has_cut_audit for cell in cells),
        sample=[cell.lacks_audit for cell in cells],
    )


def _transformed(entries: list[Entry], name: str) -> Cell | None:
    """Return the cell of a transform, on the rows that it changed."""
    outcomes = [e.outcomes[name] for e in entries if e.outcomes.get(name, "").strip("-")]
    if not outcomes:
        return None
    width = max(map(len, outcomes))
    outcomes = [each.ljust(width, "-") for each in outcomes]
    changed = np.any([~rows_with(each, "-") for each in outcomes], 0)
    cell = _cell([rows_with(each, "HFh")[changed] for each in outcomes])
    cell.changed, cell.sample = changed, changed.tobytes()
    if not any(rows_with(each, "hw").any() for each in outcomes):
        cell.before = Figure.of_rows(np.stack([rows_with(e, "HB")[changed] for e in outcomes]))
    return cell


def _mean_over_transforms(parts: list[Cell]) -> Cell:
    if len(parts) == 1:
        return parts[0]
    right, counted, rates = [], [], []
    for part in parts:
        assert part.right is not None and part.changed is not None
        right.append(np.zeros(len(part.changed)))
        right[-1][part.changed] = part.right.mean(0)
        counted.append(part.changed)
        rates.append(part.right.mean(1))
    rows = int(np.any(counted, 0).sum())
    interval = mean_of_rates(np.stack(right), np.stack(counted))
    figure = replace(Figure.of(np.mean(rates, 0).tolist(), rows), interval=interval)
    cell = Cell(figure, parts=parts, sample=[part.sample for part in parts])
    if len(befores := [part.before.rate for part in parts if part.before]) == len(parts):
        cell.before = Figure.of([fmean(befores)], rows)
    return cell
