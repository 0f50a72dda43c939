"""A remote victim is a model behind a server. It is probed once, to find how it behaves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.resources.home import home
from ta_defense.speed.scheduler import gathered
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import RequestFailed, VictimUnusable
from ta_defense.support.progress import say
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.identity import mistyped
from ta_defense.victims.outputs import Outputs, adds_up
from ta_defense.victims.probing import kind_of
from ta_defense.victims.remote.asking import Asker
from ta_defense.victims.remote.cache import AnswerCache
from ta_defense.victims.remote.service import Answer, Service

_ROWS_PROBED = 6
_DISGUISES = str.maketrans(
    {
        "a": "\N{CYRILLIC SMALL LETTER A}",
        "e": "\N{FULLWIDTH LATIN SMALL LETTER E}",
        "i": "i\N{ZERO WIDTH SPACE}",
        "o": "0",
    }
)


class RemoteVictim(Victim):
    """This victim asks a server. For a text with no answer, it raises, and invents no scores."""

    def __init__(self, service: Service, probes: Sequence[ModelInput], is_randomised: bool) -> None:
        self.labels = service.labels
        self._asker = asker = Asker(service)
        # A defense that is added to the server may leave every clean text's answer as it was.
        rows = probes[-_ROWS_PROBED:]
        texts = list(dict.fromkeys([*rows, *map(mistyped, rows), *map(_disguised, rows)]))
        answers = _first_answers(asker, texts, service.name)
        self.labels_by_place = service.labels_by_place
        scores = np.array([answer for answer in answers if isinstance(answer, np.ndarray)])
        asker.outputs = Outputs.LABELS if np.isin(scores, (0, 1)).all() else kind_of(scores)
        if not (is_randomised or service.server.is_randomised):
            asker.cache = _confirmed_cache(service, asker, texts, answers)
        multi_label, self.thresholds = service.multi_label, service.thresholds
        if multi_label is None:
            multi_label = bool(scores.min() >= 0 and scores.max() <= 1 and not adds_up(scores))
            if multi_label:
                say(
                    f"Note: the scores of {service.name} do not add up to 1, so each is taken for "
                    "its own label's probability. If that is wrong, give it `multi_label: false`."
                )
        if multi_label and scores.min() >= 0 and scores.max() > 1:
            raise VictimUnusable(
                f"{service.name} gives scores of up to {scores.max():g}, and a multi-label "
                "model's must be probabilities or logits. Make its `response` find those, or a "
                "list of labels."
            )
        self.traits = Traits(
            asker.outputs,
            randomised=asker.cache is None,
            batchable=True,
            remote=True,
            multi_label=multi_label,
        )

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return _rows(gathered(self._asker.answers, texts))

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return _rows(gathered(self._asker.verdicts, texts))


def _rows(answers: Sequence[Answer]) -> np.ndarray:
    # A failure goes first, since a search passes over a refusal.
    for error in sorted(answers, key=lambda answer: not isinstance(answer, RequestFailed)):
        if isinstance(error, Exception):
            raise type(error)(str(error))  # A copy, since several searches may be given this one.
    return np.array(answers)


def _disguised(text: ModelInput) -> ModelInput:
    return model_input([side.translate(_DISGUISES) for side in sides_of(text)])


def _first_answers(asker: Asker, texts: Sequence[ModelInput], name: str) -> list[Answer]:
    """Begin with one text at a time, so that a wrong setting costs two requests at most."""
    answers = asker.afresh(texts[:1])
    if isinstance(answers[0], RequestFailed):
        answers += asker.afresh(texts[1:2])
    if isinstance(answers[-1], RequestFailed):
        raise VictimUnusable(f"{name} gives no answer ({answers[-1]}). Check it and its server.")
    answers += asker.afresh(texts[len(answers) :])
    if all(isinstance(answer, Exception) for answer in answers):
        raise VictimUnusable(
            f"{name} gave none of its labels for {len(texts)} texts. For the last, {answers[-1]}. "
            "Check its `labels`, and its `prompt` or `response`."
        )
    return answers


def _confirmed_cache(
    service: Service, asker: Asker, texts: Sequence[ModelInput], answers: Sequence[Answer]
) -> AnswerCache | None:
    """Open the cache, and empty it if the model has changed. A randomised model gets none."""
    cache = AnswerCache(_cache_file(service, texts))
    kept = cache.get(texts)
    fresh = dict(zip(texts, answers, strict=True))
    has_changed = any(asker.differ(each.answer, fresh[text]) for text, each in kept.items())
    if (has_changed or not kept) and _wavers(service, asker, texts, answers):
        say(f"{service.name} gives one text different answers. Expect many times more requests.")
        return None
    if has_changed:
        say(f"{service.name} has changed since its answers were cached, so it is asked afresh.")
        cache.clear()
    cache.put(texts, answers)
    return cache


def _wavers(
    service: Service, asker: Asker, texts: Sequence[ModelInput], first: Sequence[Answer]
) -> bool:
    """Ask again in another order, and refuse a server that mixes up a batch's answers."""
    second = asker.afresh(texts[::-1])[::-1]
    if not any(map(asker.differ, first, second)):
        return False
    if service.batch_size > 1 and all(isinstance(x, np.ndarray) for x in [*first, *second]):
        in_order = (np.sort(np.array(each), axis=0) for each in (first, second))
        third = asker.afresh(texts[::-1])[::-1]
        if not any(map(asker.differ, *in_order)) and not any(map(asker.differ, second, third)):
            raise VictimUnusable(
                f"{service.name} answers a batch in another order than its texts. "
                "Put them in order in its `response`, or give it `batch_size: 1`."
            )
    return True


def _cache_file(service: Service, texts: Sequence[ModelInput]) -> Path | None:
    """Name the cache by the probes too, so that none is used without answers to check it by."""
    setting = service.server.cache
    if setting is False:
        return None
    folder = setting if isinstance(setting, Path) else home() / "answers"
    return folder / f"{digest_of(service.digest(), texts)[:32]}.sqlite"
