"""`kind: http` is a classifier with JSON of its own, for one text or a batch."""

import json
import math
from collections.abc import Sequence
from typing import Any

import jmespath
import numpy as np
from jmespath.exceptions import JMESPathError

from ta_defense.data.examples import ModelInput
from ta_defense.models.label_thresholds import checked_thresholds
from ta_defense.support.errors import RequestFailed
from ta_defense.victims.descriptions import HttpModel, plain_label
from ta_defense.victims.remote.service import Answer, Service
from ta_defense.victims.templates import filled, text_placeholders, text_values


class ClassifierService(Service):
    def __init__(self, server: HttpModel, name: str) -> None:
        super().__init__(server, name)
        self._template, self._names = server.request, text_placeholders(server.request)
        self._path = jmespath.compile(server.response)
        self.multi_label = bool(server.thresholds) or server.multi_label
        self.thresholds = checked_thresholds(server.thresholds, self.labels)

    def _request(self, texts: Sequence[ModelInput]) -> list[Answer]:
        is_batch = "texts" in self._names
        values = {"texts": texts} if is_batch else text_values(texts[0], self._names, self.name)
        reply = self.client.post(filled(self._template, {**self._keys, **values}), len(texts))
        try:
            found = self._path.search(reply)
        except JMESPathError:
            found = None
        if not is_batch:
            found = [found]
        if not isinstance(found, list) or len(found) != len(texts):
            raise self._unreadable(reply, "list of one answer for each text")
        answers = map(self._answer, found)
        wanted = f"label, nor scores for exactly {', '.join(self.labels)},"
        return [self._unreadable(reply, wanted) if each is None else each for each in answers]

    def _answer(self, found: Any) -> Answer | None:
        if self.multi_label and isinstance(found, list) and all(type(x) is str for x in found):
            return np.isin(list(self._classes), list(map(plain_label, found))).astype(float)
        if isinstance(found, str | bool):
            return self._one_hot(str(found))
        if _is_number(found):
            if f"{found:g}" in self.labels:
                return self._one_hot(f"{found:g}")
            found = [1 - found, found] if 0 <= found <= 1 else None
        if isinstance(found, list) and all(isinstance(each, dict) for each in found):
            found = {str(each.get("label")): each.get("score") for each in found}
        if isinstance(found, dict):
            scores = {plain_label(label): score for label, score in found.items()}
            found = [scores.get(label) for label in self._classes]
            # A class that `labels` leaves out may be the very one that the server chose.
            has_others = sum(map(_is_number, scores.values())) > len(found)
            if has_others and not self.multi_label:
                return None
        elif isinstance(found, list):
            self.labels_by_place = True
        is_row = isinstance(found, list) and len(found) == len(self.labels)
        return np.array(found, dtype=float) if is_row and all(map(_is_number, found)) else None

    def _unreadable(self, reply: Any, wanted: str) -> RequestFailed:
        said = self.client.quoted(json.dumps(reply))
        return RequestFailed(f"`response: {self._path.expression}` finds no {wanted} in {said}")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and not math.isnan(value)
