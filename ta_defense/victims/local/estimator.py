"""A fitted scikit-learn pipeline is a victim, whose verdicts are those of its own `predict`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ta_defense.data.examples import ModelInput
from ta_defense.support.errors import InputError, described
from ta_defense.support.progress import say
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.decisions import HighestScore, Threshold
from ta_defense.victims.outputs import Outputs

_WHOLE_PIPELINE = "Save the whole pipeline, as make_pipeline(vectorizer, classifier) gives it."
_OUTPUTS = {"predict_proba": Outputs.PROBABILITIES, "decision_function": Outputs.LOGITS}


def is_estimator(model: object) -> bool:
    base = sys.modules.get("sklearn.base")
    return base is not None and isinstance(model, base.BaseEstimator)


class EstimatorVictim(Victim):
    """This victim gives a pipeline's probabilities or margins, whichever its `predict` follows."""

    def __init__(self, estimator: Any, probes: Sequence[ModelInput]) -> None:
        if not is_estimator(estimator) or not hasattr(estimator, "predict"):
            kind = type(estimator).__name__
            raise InputError(f"It is a {kind}, which makes no predictions. {_WHOLE_PIPELINE}")
        self._estimator, self._method, self._boundary = estimator, "predict", 0.0
        predicted = self._first_predictions(probes)
        self.traits = Traits(
            Outputs.LOGITS, batchable=True, reads_all=True, cheap=True, multi_label=False
        )
        if not hasattr(estimator, "classes_"):
            _require_regression(estimator, predicted)
        elif predicted.ndim > 1:
            self._read_several_labels(predicted)
        else:
            self.labels = tuple(map(str, estimator.classes_))
            self._read_classes(probes, predicted)

    def scores(self, texts: Sequence[ModelInput]) -> Any:
        scores = getattr(self._estimator, self._method)(self._table(texts))
        if self.traits.outputs == Outputs.LABELS:
            return list(map(str, scores))
        if isinstance(scores, list):  # A table of two columns for each label.
            return np.stack([table[:, 1] for table in scores], 1)
        if self.labels and scores.ndim == 1:
            return np.stack([np.zeros(len(scores)), scores - self._boundary], 1)
        return scores

    def _table(self, texts: Sequence[ModelInput]) -> Any:
        """Give the texts as the pipeline was fitted to them: in one column, or in named ones."""
        if 0 < len(columns := getattr(self._estimator, "feature_names_in_", ())) <= 2:
            return pd.DataFrame(list(texts), columns=columns, dtype=object)
        return pd.Series(list(texts), dtype=object)

    def _first_predictions(self, probes: Sequence[ModelInput]) -> np.ndarray:
        from sklearn.exceptions import NotFittedError

        try:
            return np.asarray(self._estimator.predict(self._table(probes)))
        except NotFittedError as error:
            raise InputError("It is not fitted. Call its `fit` first.") from error
        except Exception as error:
            if count := getattr(self._estimator, "n_features_in_", 0):
                raise InputError(
                    f"It takes {count:,} features, and not a text. {_WHOLE_PIPELINE}"
                ) from error
            kind = "texts" if isinstance(probes[0], str) else "pairs of texts"
            raise InputError(
                f"It fails on {kind} ({described(error)}). Give a pipeline that takes those, or "
                "a Python file with a function that prepares them for it."
            ) from error

    def _read_classes(self, probes: Sequence[ModelInput], predicted: np.ndarray) -> None:
        if method := self._method_behind_predict():
            self._method, self.traits = method, replace(self.traits, outputs=_OUTPUTS[method])
            decided = np.array(self.predictions(probes))
            if np.array_equal(self._estimator.classes_[decided], predicted):
                return
            say("Note: the pipeline's scores disagree with its predictions, so they are not used.")
        self._method, self.decision = "predict", HighestScore()
        self.traits = replace(self.traits, outputs=Outputs.LABELS)

    def _method_behind_predict(self) -> str | None:
        """Name the method whose scores decide `predict`, and take over any threshold on them."""
        last = _last_step(self._estimator)
        methods = [name for name in _OUTPUTS if hasattr(self._estimator, name)]
        if hasattr(last, "support_vectors_"):
            # An SVC's probabilities are fitted apart, and among many classes it takes a vote.
            return "decision_function" if len(self.labels) == 2 or last.break_ties else None
        if not hasattr(last, "response_method"):
            return next(iter(methods), None)
        # It is one of the two classifiers that move the threshold.
        method = methods[0] if last.response_method == "auto" else last.response_method
        threshold = last.best_threshold_ if hasattr(last, "best_threshold_") else last.threshold
        if threshold == "auto":
            return method
        if str(_positive_class(last)) not in ("None", self.labels[1]):
            return None
        if method == "decision_function":
            # A margin at the threshold itself goes to the second class.
            self._boundary = float(np.nextafter(threshold, -np.inf))
        elif 0 < threshold < 1:
            self.decision = Threshold(float(threshold))
        else:
            return None
        return method

    def _read_several_labels(self, predicted: np.ndarray) -> None:
        """Read a pipeline that was fitted to a table of 0s and 1s. Its labels are only numbers."""
        methods = [name for name in _OUTPUTS if hasattr(self._estimator, name)]
        classes = self._estimator.classes_
        if not methods or (isinstance(classes, list) and {len(each) for each in classes} != {2}):
            raise InputError(
                "It gives several answers for a text, with no score for each. Give a Python file "
                "with a function that returns the answer to attack."
            )
        self.labels, self._method = tuple(map(str, range(predicted.shape[1]))), methods[0]
        self.traits = replace(self.traits, outputs=_OUTPUTS[self._method], multi_label=True)


def _require_regression(estimator: Any, predicted: np.ndarray) -> None:
    from sklearn.base import is_regressor

    if not is_regressor(estimator) or predicted.size != len(predicted):
        raise InputError(
            "It is neither a classifier nor a regressor of one score. Give a Python file with a "
            "function that turns its answers into labels."
        )


def _last_step(estimator: Any) -> Any:
    """Find the estimator that has the last word, inside searches and pipelines."""
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_)
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _positive_class(thresholded: Any) -> Any:
    if hasattr(thresholded, "pos_label"):
        return thresholded.pos_label
    return thresholded._curve_scorer._get_pos_label()  # A tuned one keeps it in its scorer alone.
