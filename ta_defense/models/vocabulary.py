"""The tokenizer and the initial embeddings of a word-level model."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers, processors
from tokenizers.models import WordLevel
from torch import Tensor
from transformers import PreTrainedTokenizerFast

# DeepWordBug and PWWS probe with the literal "[UNK]", so it must stay one unknown token.
_PAD, _UNKNOWN, _SEPARATOR = _SPECIAL = ("[PAD]", "[UNK]", "[SEP]")
_WORD_OR_MARK = Regex(r"\w+(?:'\w+)*|[^\w\s]")
# Words that training never saw still have useful vectors; all 400,000 of GloVe's are too many.
_MOST_UNSEEN_WORDS = 50_000
_LEAST_COUNT_WITHOUT_VECTOR = 2
# The standard deviation that any vectors are scaled to. At word2vec's own, 0.06, learning is slow.
_SPREAD = 0.3


def _tokenizer_for(words: Sequence[str]) -> Tokenizer:
    ids = {word: index for index, word in enumerate([*_SPECIAL, *words])}
    tokenizer = Tokenizer(WordLevel(ids, unk_token=_UNKNOWN))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Split(_WORD_OR_MARK, "removed", invert=True)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="$A", pair=f"$A {_SEPARATOR} $B:1", special_tokens=[(_SEPARATOR, ids[_SEPARATOR])]
    )
    return tokenizer


def word_vocabulary(
    texts: Iterable[str], known_words: Sequence[str], known_vectors: np.ndarray
) -> tuple[PreTrainedTokenizerFast, Tensor]:
    """A tokenizer and its embeddings: known vectors, and random ones for the texts' other words."""
    split = _tokenizer_for([]).pre_tokenizer.pre_tokenize_str
    counts = Counter(word for text in texts for word, _ in split(text.lower()))
    known = {word: row for row, word in enumerate(known_words)}
    with_vectors = [
        word
        for word, row in known.items()
        if word in counts or (row < _MOST_UNSEEN_WORDS and len(split(word)) == 1)
    ]
    without = [
        word
        for word, count in counts.items()
        if word not in known and count >= _LEAST_COUNT_WITHOUT_VECTOR
    ]
    vectors = torch.tensor(known_vectors[[known[word] for word in with_vectors]])
    vectors *= _SPREAD / vectors.std()
    width = vectors.shape[1]
    embeddings = torch.cat(
        [
            torch.zeros(len(_SPECIAL), width),
            vectors,
            torch.randn(len(without), width) * _SPREAD,
        ]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=_tokenizer_for(with_vectors + without),
        pad_token=_PAD,
        unk_token=_UNKNOWN,
        sep_token=_SEPARATOR,
        model_input_names=["input_ids", "attention_mask"],
    )
    return tokenizer, embeddings
