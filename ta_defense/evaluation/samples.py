"""A sample is the rows that a model is checked on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from ta_defense.data.examples import Dataset, Example, ReadOptions
from ta_defense.data.label_matching import class_named
from ta_defense.data.label_views import flagged_view
from ta_defense.data.splits import evaluation_rows, shuffled
from ta_defense.evaluation.other_rows import OtherRows, other_rows
from ta_defense.evaluation.training_rows import TrainingRows
from ta_defense.records.schema import SampleInfo
from ta_defense.schemas.plan import Measurement
from ta_defense.support.errors import InputError
from ta_defense.victims.spec import VictimSpec

_ATTACKED_ROWS = 600
_PROBE_ROWS = 200


@dataclass(frozen=True)
class Sample:
    dataset: Dataset
    """Of multi-label data, this has two classes: without the flagged label, and with it."""
    examples: list[Example]
    """The rows for attacks."""
    rows: list[Example]
    """The rows for transforms: the same, and the rest of the split unless a size was asked for."""
    info: SampleInfo
    probe_rows: list[Example]
    """Rows of every class, whatever the sample's size, to see how a model behaves."""
    training_rows: TrainingRows
    others: OtherRows | None
    """The rows of the other classes, where one is attacked alone."""
    is_multi_label: bool = False
    named_by_flag: bool = False
    """Whether the data has just 0 and 1, so that `--flagged` must be the model's name for 1."""


def samples_for(
    specs: Sequence[VictimSpec],
    data: Dataset | None,
    reading: ReadOptions,
    plan: Measurement,
) -> list[Sample]:
    """Draw one sample of `data` for all models, or without it, one of each run's own dataset."""
    if data:
        return [_draw_sample(data, specs, plan)] * len(specs)
    return [_draw_sample(spec.own_dataset(reading), [spec], plan) for spec in specs]


def _draw_sample(whole: Dataset, specs: Sequence[VictimSpec], plan: Measurement) -> Sample:
    """Draw one sample for all of `specs`, from rows that none of them was trained on."""
    split, size, seed = plan.split, plan.n, plan.seed
    dataset = flagged_view(whole, plan.named_label, plan.label_map or {})
    wanted = _attacked_class(plan, whole if whole.task == "multi-label" else dataset)
    # The rows are held out of the whole data, so that they are the same for every label.
    training_rows = TrainingRows(specs, whole)
    name, candidates = evaluation_rows(whole, split, training_rows.partition())
    unseen = {row.id for row in training_rows.unseen(name, candidates, split)}
    rows = [row for row in dataset.splits[name] if row.id in unseen]
    in_order = shuffled(rows, seed)
    probe_rows = _of_each_class_in_turn(in_order)
    only_label, others = None, None
    if wanted is not None:
        in_order, only_label = [r for r in in_order if r.label == wanted], dataset.labels[wanted]
        if not in_order:
            raise InputError(f"No {name} row is labelled {only_label!r}. Try another --split.")
        others = other_rows(dataset, rows, wanted, plan.false_positive_rate, training_rows)
    examples = in_order[: size or _ATTACKED_ROWS]
    title = name
    if len(candidates) < len(dataset.splits[name]) and split != "train":
        title = f"{split or 'test'} (held out of {name})"
    if len(rows) < len(candidates):
        title += f", less {len(candidates) - len(rows):,} rows seen in training"
    info = SampleInfo(
        dataset=dataset.name,
        task="classification" if dataset.labels else "regression",
        split=title,
        fingerprint=dataset.fingerprint(rows),
        subset=dataset.subsets.get(name),
        seed=seed,
        ids=[example.id for example in examples],
        labels=list(dataset.labels),
        classes=[int(example.label) for example in examples if dataset.labels],
        only_label=only_label,
        calibrated_to=plan.false_positive_rate,
    )
    sample = Sample(dataset, examples, in_order[:size], info, probe_rows, training_rows, others)
    if whole.task == "multi-label":
        return replace(sample, is_multi_label=True)
    return replace(sample, named_by_flag=dataset.labels != whole.labels)


def _of_each_class_in_turn(rows: Sequence[Example]) -> list[Example]:
    by_class = defaultdict(list)
    for row in rows:
        by_class[row.label if isinstance(row.label, int) else None].append(row)
    in_turn = chain.from_iterable(zip_longest(*by_class.values()))
    return list(islice(filter(None, in_turn), _PROBE_ROWS))


def _attacked_class(plan: Measurement, dataset: Dataset) -> int | None:
    """Return the one class to attack, or None for all of them."""
    given = {"--flagged": plan.flagged, "--only-label": plan.only_label}
    named = {class_named(name, flag, dataset) for flag, name in given.items() if name is not None}
    if len(named) > 1:
        raise InputError("--flagged and --only-label name different classes. Leave out one.")
    if dataset.task == "multi-label":
        return 1
    return named.pop() if named else None
