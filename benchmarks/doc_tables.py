"""Write the docs' Markdown tables, and name the pretrained models that they are about."""

from collections.abc import Sequence

MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "bert-base-uncased"
DISTILBERT = "distilbert/distilbert-base-uncased"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
