"""Each heavy resource is loaded once a process, in the type that TextAttack takes."""

from functools import cache

import numpy as np
import torch
from textattack.constraints.semantics.sentence_encoders import UniversalSentenceEncoder
from textattack.shared import WordEmbedding, utils

from ta_defense.resources.masked_model import MaskedModel
from ta_defense.resources.profiles import locations, profile_folder
from ta_defense.resources.sentence_encoder import CachedEncoder, MeanPoolingEncoder
from ta_defense.resources.synonyms import Synonyms, load_synonyms
from ta_defense.speed.bfloat16 import fast_bfloat16
from ta_defense.speed.int8 import has_int8_instructions
from ta_defense.support.patching import replaced


class SynonymEmbedding(WordEmbedding):
    """This embedding holds unit vectors. Their dot product is quick, so nothing is cached."""

    def __init__(self, synonyms: Synonyms) -> None:
        rows = {word: row for row, word in enumerate(synonyms.words)}
        super().__init__(synonyms.matrix, rows, synonyms.words, synonyms.neighbours)

    def get_cos_sim(self, a: str | int, b: str | int) -> float:
        return float(self[a] @ self[b])

    def get_mse_dist(self, a: str | int, b: str | int) -> float:
        return float(np.square(self[a] - self[b]).sum())


@cache
def synonym_embedding(profile: str) -> WordEmbedding:
    if profile == "portable":
        return SynonymEmbedding(load_synonyms(profile_folder(profile) / "synonyms"))
    # Read from where `setup` left them, even if TA_CACHE_DIR has changed since.
    with replaced(utils, "download_from_s3", lambda _: str(locations(profile)["synonyms"])):
        return WordEmbedding.counterfitted_GLOVE_embedding()


@cache
def masked_model(profile: str, device: str) -> MaskedModel:
    return MaskedModel(locations(profile)["masked_model"], device)


@cache
def sentence_encoder(profile: str, device: str) -> CachedEncoder:
    if profile == "portable":
        return CachedEncoder(MeanPoolingEncoder(locations(profile)["sentence_encoder"], device))
    universal = UniversalSentenceEncoder()
    universal._tfhub_url = str(profile_folder(profile) / "sentence_encoder")
    return CachedEncoder(universal)


@cache
def rough_sentence_encoder(profile: str, device: str) -> CachedEncoder | None:
    """Return the sentence encoder in bfloat16 or int8, or None where neither is quicker."""
    if profile != "portable":
        return None
    folder = locations(profile)["sentence_encoder"]
    if fast_bfloat16(torch.device(device)):
        return CachedEncoder(MeanPoolingEncoder(folder, device, "bf16"))
    if has_int8_instructions(torch.device(device)):
        return CachedEncoder(MeanPoolingEncoder(folder, device, "int8"))
    return None
