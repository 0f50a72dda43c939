"""A spam filter to attack: TF-IDF of words and a linear model, fitted to `sms_spam`'s train split.

ta-defense eval benchmarks/spam_filter.py --dataset sms_spam --only-label spam --attacks evasions
"""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import ta_defense
from ta_defense.data.examples import ModelInput
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.outputs import Outputs


class SpamFilter(Victim):
    traits = Traits(outputs=Outputs.PROBABILITIES, batchable=True)

    def __init__(self) -> None:
        data = ta_defense.load_dataset("sms_spam")
        rows = data.splits["train"]
        self.labels = data.labels
        self.pipeline = make_pipeline(
            TfidfVectorizer(), LogisticRegression(class_weight="balanced")
        )
        names = [data.labels[int(row.label)] for row in rows]
        self.pipeline.fit([row.input for row in rows], names)

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self.pipeline.predict_proba(texts)


model = SpamFilter()
