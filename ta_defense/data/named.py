"""These datasets are known by name."""

from dataclasses import dataclass

from ta_defense.data.examples import Task
from ta_defense.data.tables import FORMAT_NAMES


@dataclass(frozen=True)
class NamedDataset:
    summary: str
    labels: tuple[str, ...]
    rows: dict[str, int]
    """How many labelled rows each published split has. A local copy that differs is marked."""
    hub_id: str | None = None
    """`id` or `id:configuration` on huggingface.co."""
    task: Task = "classification"
    files: str = f"Put its train, validation and test files ({FORMAT_NAMES})"
    """How to make a local copy, as the start of a sentence that ends with the folder."""


_SENTIMENT = ("negative", "positive")
_INFERENCE = ("entailment", "neutral", "contradiction")
_ENTAILMENT = ("entailment", "not_entailment")
_EMOTIONS = (
    *("admiration", "amusement", "anger", "annoyance", "approval", "caring", "confusion"),
    *("curiosity", "desire", "disappointment", "disapproval", "disgust", "embarrassment"),
    *("excitement", "fear", "gratitude", "grief", "joy", "love", "nervousness", "optimism"),
    *("pride", "realization", "relief", "remorse", "sadness", "surprise", "neutral"),
)
_GLUE = "nyu-mll/glue"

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
    "goemotions": NamedDataset(
        "Multi-label: 27 emotions and neutral in Reddit comments (Demszky et al. 2020)",
        _EMOTIONS,
        {"train": 43410, "validation": 5426, "test": 5427},
        "google-research-datasets/go_emotions:simplified",
        task="multi-label",
    ),
    "mrpc": NamedDataset(
        "Pairs: paraphrases in news (Dolan and Brockett 2005)",
        ("not_equivalent", "equivalent"),
        {"train": 3668, "validation": 408, "test": 1725},
        f"{_GLUE}:mrpc",
    ),
    "qqp": NamedDataset(
        "Pairs: duplicate questions on Quora",
        ("not_duplicate", "duplicate"),
        {"train": 363846, "validation": 40430},
        f"{_GLUE}:qqp",
    ),
    "stsb": NamedDataset(
        "Pairs: similarity from 0 to 5, as regression (Cer et al. 2017)",
        (),
        {"train": 5749, "validation": 1500, "test": 1379},
        f"{_GLUE}:stsb",
        task="regression",
    ),
    "mnli": NamedDataset(
        "Pairs: inference in many genres (Williams et al. 2018); see --split validation_mismatched",
        _INFERENCE,
        {"train": 392702, "validation": 9815, "validation_mismatched": 9832},
        f"{_GLUE}:mnli",
    ),
    "qnli": NamedDataset(
        "Pairs: whether a sentence answers a question (Wang et al. 2018)",
        _ENTAILMENT,
        {"train": 104743, "validation": 5463},
        f"{_GLUE}:qnli",
    ),
    "rte": NamedDataset(
        "Pairs: entailment, from the RTE challenges",
        _ENTAILMENT,
        {"train": 2490, "validation": 277},
        f"{_GLUE}:rte",
    ),
    "snli": NamedDataset(
        "Pairs: inference on captions (Bowman et al. 2015)",
        _INFERENCE,
        {"train": 549367, "validation": 9842, "test": 9824},
        "stanfordnlp/snli",
    ),
    "sick": NamedDataset(
        "Pairs: inference on simplified captions (Marelli et al. 2014); you supply the files",
        _INFERENCE,
        {"train": 4500, "validation": 500, "test": 4927},
        files="From SemEval-2014 Task 1, save SICK_train.txt as train.txt, SICK_trial.txt as "
        "validation.txt and SICK_test_annotated.txt as test.txt",
    ),
    "scitail": NamedDataset(
        "Pairs: entailment in school science (Khot et al. 2018)",
        ("entailment", "neutral"),
        {"train": 23596, "validation": 1304, "test": 2126},
        "allenai/scitail:snli_format",
    ),
    "twitter_url": NamedDataset(
        "Pairs: paraphrases in tweets (Lan et al. 2017); you supply the files",
        ("not_paraphrase", "paraphrase"),
        {"train": 42200, "test": 9324},
        files="Ask its authors (github.com/lanwuwei/Twitter-URL-Corpus) for "
        "Twitter_URL_Corpus_train.txt and Twitter_URL_Corpus_test.txt, and put them",
    ),
}
