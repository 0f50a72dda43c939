"""An asker gets a server's answers, from the cache for as long as the server bears that out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ta_defense.data.examples import ModelInput
from ta_defense.support.budget import check_time
from ta_defense.support.errors import Refusal, RequestFailed
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.remote.cache import AnswerCache
from ta_defense.victims.remote.service import Answer, Service

_LEAST_DIFFERENCE = 1e-3
"""Probabilities that are closer than this count as the same, since a server may round them."""
_LONGEST_GAP = 100
"""At least one in so many inherited answers is asked again."""
_LOOKS_AT_A_CHANGE = 8


class Asker:
    """An asker answers texts from its `cache` or from the server, and checks one by the other.

    A randomised server has no cache, which would make one draw look like a steady answer.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self.cache: AnswerCache | None = None
        self.outputs = Outputs.PROBABILITIES
        self._inherited, self._next_checked = 0, 1

    def answers(self, texts: Sequence[ModelInput]) -> list[Answer]:
        """Answer each text, and pay for none twice, but for a few checks of the cache."""
        return self._answers(texts, ())

    def verdicts(self, texts: Sequence[ModelInput]) -> list[Answer]:
        """Answer each text, and ask the server itself about each repeat of one."""
        return self._answers(texts, list((Counter(texts) - Counter(set(texts))).elements()))

    def afresh(self, texts: Sequence[ModelInput], keep: bool = False) -> list[Answer]:
        """Ask the server about each text, whatever the cache holds."""
        service, size = self._service, self._service.batch_size

        def ask(batch: Sequence[ModelInput]) -> list[Answer]:
            answers = service.ask(batch)
            if keep and self.cache:  # At once, or an interruption would lose what was paid for.
                self.cache.put(batch, answers)
            return answers

        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        return [each for batch in service.client.side_by_side(ask, batches) for each in batch]

    def differ(self, first: Answer, second: Answer) -> bool:
        """Tell whether two answers to one text are unlike. A failed request shows nothing."""
        if isinstance(first, RequestFailed) or isinstance(second, RequestFailed):
            return False
        if isinstance(first, Refusal) or isinstance(second, Refusal):
            return type(first) is not type(second)
        ours, theirs = (
            softmax(x) if self.outputs == Outputs.LOGITS else x for x in (first, second)
        )
        return not np.allclose(ours, theirs, rtol=self._service.jitter, atol=_LEAST_DIFFERENCE)

    def _answers(self, texts: Sequence[ModelInput], repeats: Sequence[ModelInput]) -> list[Answer]:
        check_time()
        self._service.client.require_usable()
        if self.cache is None:
            return self.afresh(texts)
        distinct = list(dict.fromkeys(texts))
        kept = self.cache.get(distinct)
        new = [text for text in distinct if text not in kept]
        known: dict[ModelInput, Answer] = {text: each.answer for text, each in kept.items()}
        known.update(zip(new, self.afresh(new, keep=True), strict=True))

        repeats = [text for text in repeats if not isinstance(known[text], RequestFailed)]
        inherited = [text for text in kept if kept[text].is_inherited]
        again = [*repeats, *(text for text in inherited if text not in repeats and self._is_due())]
        looks: dict[ModelInput, list[Answer]] = {text: [] for text in again}
        for text, answer in zip(again, self.afresh(again, keep=True), strict=True):
            looks[text].append(answer)
        for text in (text for text in inherited if text in looks):
            self._require_the_same_model(text, known[text], looks[text][0])

        answers, seen = [], set()
        for text in texts:
            answers.append(looks[text].pop() if text in seen and text in repeats else known[text])
            seen.add(text)
        return answers

    def _is_due(self) -> bool:
        """Count an inherited answer, and say whether to check it. The checks thin out."""
        self._inherited += 1
        if self._inherited < self._next_checked:
            return False
        self._next_checked += min(self._inherited // 2 + 1, _LONGEST_GAP)
        return True

    def _require_the_same_model(self, text: ModelInput, kept: Answer, fresh: Answer) -> None:
        if not self.differ(kept, fresh):
            return
        # A model that wavers near its boundary gives the kept answer again, now and then.
        looks = self.afresh([text] * _LOOKS_AT_A_CHANGE)
        if all(isinstance(each, RequestFailed) or self.differ(kept, each) for each in looks):
            assert self.cache
            self.cache.clear()
            self._service.client.stop(
                "has changed since its answers were cached, so those are now dropped. "
                "Run the same command again."
            )
