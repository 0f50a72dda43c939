"""Finding the text and label columns by their usual names."""

from collections.abc import Sequence

from ta_defense.errors import InputError, unknown

_PAIRS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    ("question", "sentence"),
)
_SINGLES = ("text", "sentence", "review", "message", "comment", "content", "tweet", "body")
_LABELS = (
    "label",
    "labels",
    "gold_label",
    "entailment_judgment",
    "entailment_label",
    "sentiment",
    "class",
    "category",
    "target",
    "score",
)


def _by_plain_name(columns: Sequence[str]) -> dict[str, str]:
    return {column.strip().lower(): column for column in columns}


def _named(columns: Sequence[str], name: str) -> str:
    found = name if name in columns else _by_plain_name(columns).get(name.strip().lower())
    if found is None:
        raise unknown("column", name, columns)
    return found


def find_text_columns(columns: Sequence[str], chosen: Sequence[str] | None) -> tuple[str, ...]:
    if chosen:
        chosen = [chosen] if isinstance(chosen, str) else chosen
        if len(chosen) > 2:
            raise InputError("Give --text-column once for single texts, or twice for pairs.")
        return tuple(_named(columns, name) for name in chosen)
    present = _by_plain_name(columns)
    pairs: list[tuple[str, ...]] = [
        pair for pair in _PAIRS if all(name in present for name in pair)
    ]
    found = pairs or [(name,) for name in _SINGLES if name in present]
    if len(found) == 1:
        return tuple(present[name] for name in found[0])
    raise InputError(
        f"Cannot tell which column holds the text: {', '.join(map(repr, columns))}. "
        "Name it with --text-column (twice for pairs)."
    )


def find_label_column(columns: Sequence[str], chosen: str | None) -> str:
    if chosen:
        return _named(columns, chosen)
    present = _by_plain_name(columns)
    found = ["label"] if "label" in present else [name for name in _LABELS if name in present]
    if len(found) == 1:
        return present[found[0]]
    raise InputError(
        f"Cannot tell which column holds the label: {', '.join(map(repr, columns))}. "
        "Name it with --label-column."
    )
