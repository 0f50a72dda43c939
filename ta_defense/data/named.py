"""The datasets that are known by name."""

from dataclasses import dataclass, field

from ta_defense.data.examples import Task


@dataclass(frozen=True)
class NamedDataset:
    summary: str
    labels: tuple[str, ...]
    rows: dict[str, int]
    """Labelled rows in each published split. A local copy that differs is marked."""
    hub_id: str | None = None
    """`id` or `id:configuration` on huggingface.co."""
    task: Task = "classification"
    hub_splits: dict[str, str] = field(default_factory=dict)
    """Our name for each split that the source calls otherwise."""


_SENTIMENT = ("negative", "positive")

NAMED = {
    "mr": NamedDataset(
        "Sentiment of movie review sentences (Pang and Lee 2005); comes with `setup`",
        _SENTIMENT,
        {"train": 8530, "validation": 1066, "test": 1066},
    ),
    "sst2": NamedDataset(
        "Stanford Sentiment Treebank, two classes (Socher et al. 2013)",
        _SENTIMENT,
        {"train": 67349, "validation": 872, "test": 1821},
        "stanfordnlp/sst2",
    ),
    "imdb": NamedDataset(
        "Sentiment of whole movie reviews (Maas et al. 2011)",
        _SENTIMENT,
        {"train": 25000, "test": 25000},
        "stanfordnlp/imdb",
    ),
}
