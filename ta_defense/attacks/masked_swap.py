"""The word swap of BAE and BERT-Attack, on a shared masked model and without padding."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from textattack.shared import AttackedText, utils
from textattack.transformations import WordSwapMaskedLM
from transformers import BatchEncoding

from ta_defense.resources.masked_model import MaskedModel


class FastWordSwapMaskedLM(WordSwapMaskedLM):
    """Proposes the same words as the stock class does with BERT."""

    def __init__(self, masked_model: MaskedModel, **settings: Any) -> None:
        super().__init__(
            masked_language_model=masked_model.model, tokenizer=masked_model.tokenizer, **settings
        )
        self._masked_model = masked_model

    def _encode_text(self, text: str) -> BatchEncoding:
        """For BERT-Attack, which passes one text. The stock method pads it to 512 tokens."""
        encoding = self._lm_tokenizer(
            text, max_length=self.max_length, truncation=True, return_tensors="pt"
        )
        return encoding.to(self._language_model.device)

    def _bae_replacement_words(
        self, current_text: AttackedText, indices_to_modify: list[int]
    ) -> list[list[str]]:
        mask = self._lm_tokenizer.mask_token
        texts = [current_text.replace_word_at_index(i, mask).text for i in indices_to_modify]
        guesses = self._masked_model.guesses(texts, self.max_length)
        return [list(islice(self._words_among(each), self.max_candidates)) for each in guesses]

    def _words_among(self, guesses: Iterator[tuple[str, float]]) -> Iterator[str]:
        for token, probability in guesses:
            if probability < self.min_confidence:
                return
            word = token
            if utils.check_if_subword(token, "bert"):
                word = utils.strip_BPE_artifacts(token, "bert")
            if utils.is_one_word(word) and not utils.check_if_punctuations(word):
                yield word
