"""Write Markdown tables, with the names that the docs give models and datasets."""

from collections.abc import Sequence

MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "bert-base-uncased"
DISTILBERT = "distilbert/distilbert-base-uncased"
TITLES = {
    "lstm": "LSTM",
    "cnn": "TextCNN",
    MINILM: "MiniLM",
    BERT: "BERT",
    DISTILBERT: "DistilBERT",
}
TITLES |= {"mr": "MR", "sst2": "SST-2", "stsb": "STS-B"}


def title(name: str) -> str:
    return TITLES.get(name, name.upper())


def table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
