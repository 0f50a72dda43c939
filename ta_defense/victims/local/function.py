"""A plain function from texts to scores or labels is a victim."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ta_defense.data.examples import ModelInput
from ta_defense.data.label_matching import two_classes
from ta_defense.data.labels import spelling
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError, unknown
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.local.answers import Answer
from ta_defense.victims.local.calling import Function, way_to_call
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.spec import Loading

_NAME_THEM = 'List them all beside the function, as in labels = ["ham", "spam"].'
_NAMELESS = ("0", "1")


class FunctionVictim(Victim):
    """This victim calls a function, whose answers to the probes decide how the others are read.

    Args:
        labels: the classes that the function's file lists. The function's own `labels` come first.
    """

    def __init__(self, function: Function, loading: Loading, labels: object = None) -> None:
        self._call = way_to_call(function, loading.probes[0])
        self.labels = _listed(getattr(function, "labels", labels))
        # As in `pipeline.predict_proba`, whose columns are in the order of its own classes.
        classes = _listed(getattr(getattr(function, "__self__", None), "classes_", None))
        if not self.labels or set(self.labels) == set(classes):
            self.labels = classes
        self._read: Callable[[Any], Any]
        answers: list[Any] = self._answers_to(loading.probes)
        self.labels_by_place = not isinstance(answers[0], str | dict)
        if isinstance(answers[0], list):
            self._read = _as_given
        elif isinstance(answers[0], dict) and len(answers[0]) > 1:
            self.labels, self._read = self.labels or tuple(sorted(answers[0])), self._by_label
        elif isinstance(answers[0], dict):
            (name,) = answers[0]
            self.labels = _with_second(name, self.labels or loading.labels)
            self._expect_one_score([_lone(each) for each in answers], loading)
        elif any(isinstance(each, float) for each in answers):
            self._expect_one_score(answers, loading)
        else:
            self._expect_labels(answers, loading)
        if self.traits.outputs is None:  # A row of scores may leave it open what they are.
            self.traits = getattr(function, "traits", self.traits)
            self.thresholds = getattr(function, "thresholds", {})

    def scores(self, texts: Sequence[ModelInput]) -> list[Any]:
        return list(map(self._read, self._call(texts)))

    def _answers_to(self, probes: Sequence[ModelInput]) -> list[Answer]:
        charge(len(probes))
        answers = self._call(probes[:1])
        for probe in probes[1:]:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                answers += self._call([probe])
        return answers

    def _expect_one_score(self, scores: Sequence[float], loading: Loading) -> None:
        """With two classes, one number is the second's probability, or a margin around 0."""
        outputs = loading.known.outputs
        if outputs is None and min(scores) < 0:
            outputs = Outputs.LOGITS
        if outputs is None and min(scores) >= 0 and max(scores) <= 1:
            outputs = Outputs.PROBABILITIES
        # A score such as 0 to 100 has no known boundary, so it is taken for no class.
        if outputs is None or not (self.labels or loading.has_classes):
            self._read = _lone
            return
        self.labels = self.labels or _NAMELESS
        self.traits = Traits(outputs, multi_label=False)
        self._read = _from_margin if outputs == Outputs.LOGITS else _from_probability

    def _expect_labels(self, answers: Sequence[Any], loading: Loading) -> None:
        self.labels = self.labels or _labels_among(set(answers), loading)
        if not self.labels:
            self._read = _lone
            return
        self._names = {spelling(label): label for label in self.labels}
        are_numbers = all(isinstance(each, int) for each in answers)
        if are_numbers and not set(map(str, answers)) <= self._names.keys():
            self._names = {str(index): label for index, label in enumerate(self.labels)}
        self.traits, self._read = Traits(Outputs.LABELS, multi_label=False), self._label

    def _label(self, answer: Answer) -> str:
        if (label := self._names.get(spelling(answer))) is None:
            raise unknown("label from the model", str(answer), self.labels, _NAME_THEM)
        return label

    def _by_label(self, answer: Answer) -> list[float]:
        if not isinstance(answer, dict) or answer.keys() != set(self.labels):
            raise InputError(
                f"The model must give each text a score for each of {', '.join(self.labels)}, "
                "and for no other label."
            )
        return [answer[label] for label in self.labels]


def _with_second(name: str, labels: Sequence[str]) -> tuple[str, ...]:
    """Return the two classes of a function that gives a score for `name` alone, that one last."""
    others = [label for label in labels if spelling(label) != spelling(name)]
    return (others[0], name) if (len(labels), len(others)) == (2, 1) else two_classes(name)


def _labels_among(seen: set[Any], loading: Loading) -> tuple[str, ...]:
    """Name the classes of a function that lists none. Its numbers may prove to be scores."""
    expected = loading.labels
    if len(expected) > 1 and set(map(spelling, seen)) <= set(map(spelling, expected)):
        return tuple(expected)
    if all(isinstance(each, int) for each in seen):
        indices = range(max(len(expected), 2))
        if seen <= set(indices):
            return tuple(map(str, indices))
        return tuple(map(str, sorted(seen))) if len(seen) == len(expected) > 1 else ()
    # Without data to compare with, a few texts would show only some of the classes.
    if len(seen) < max(len(expected), 2) or not (expected or loading.has_classes):
        raise InputError(f"It gives labels, but which ones it has is not known. {_NAME_THEM}")
    return tuple(sorted(map(str, seen)))


def _listed(labels: Any) -> tuple[str, ...]:
    """Read a list of classes, or a dict between their numbers and their names."""
    if isinstance(labels, Mapping):
        by_number = labels if all(isinstance(key, int) for key in labels) else None
        by_number = by_number or {number: name for name, number in labels.items()}
        labels = [by_number.get(index) for index in range(len(labels))]
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if not isinstance(labels, list | tuple) or None in labels:
        return ()
    # A script's `labels` may well be those of its training rows.
    names = tuple(map(str, labels))
    return names if len(set(names)) == len(names) else ()


def _as_given(answer: Answer) -> Answer:
    return answer


def _lone(answer: Any) -> float:
    (score,) = answer.values() if isinstance(answer, dict) else [answer]
    return score


def _from_margin(answer: Answer) -> list[float]:
    return [0.0, _lone(answer)]


def _from_probability(answer: Answer) -> list[float]:
    if not 0 <= (probability := _lone(answer)) <= 1:
        raise InputError(
            f"The model's scores looked like probabilities, but it has now given {probability:g}. "
            "Make it return a score for each class."
        )
    return [1 - probability, probability]
